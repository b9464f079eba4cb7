"""The JSON API's routes that belong to no feature."""

from gazelens.web.api import accounts, admin, corpora, deleting, jobs

ROUTERS = (deleting.router, corpora.router, jobs.router, accounts.router, admin.router)
