"""The pages that belong to no feature."""

from gazelens.web.pages import accounts, corpora, home, jobs, launch

ROUTERS = (home.router, jobs.router, launch.router, corpora.router, accounts.router)
