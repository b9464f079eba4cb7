"""The pages that belong to no feature."""

from gazelens.web.pages import accounts, corpora, jobs, launch

ROUTERS = (jobs.router, launch.router, corpora.router, accounts.router)
