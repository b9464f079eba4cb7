"""The JSON API's routes that belong to no feature."""

from gazelens.web.api import accounts, admin, corpora, deleting, jobs, labels

ROUTERS = (
    deleting.router,
    corpora.router,
    jobs.router,
    labels.router,
    accounts.router,
    admin.router,
)
