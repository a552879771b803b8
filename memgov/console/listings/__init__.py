from audit.models import Event
from corrections.models import Card, Receipt
from memgov.console.listings.log import Events
from memgov.console.listings.manage import Jobs, Principals, Scopes
from memgov.console.listings.memory import Cards, Entries
from memgov.console.listings.receipts import Receipts
from memgov.core.models import Job
from memgov.store.models import Entry, Scope
from memgov.tenancy.models import Principal

LISTINGS = {
    Card: Cards,
    Entry: Entries,
    Receipt: Receipts,
    Event: Events,
    Principal: Principals,
    Scope: Scopes,
    Job: Jobs,
}
