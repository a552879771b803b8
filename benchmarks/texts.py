"""Made-up sentences, the same on every run."""

import random

WHO = "Asha Ben Chen Dara Emil Farah Gita Hugo Ines Jun Kofi Lena Mira Noor Omar Pia Ravi Sara Tom Uma"
DID = "reviewed approved refunded delayed exported renewed disputed archived escalated merged audited cancelled"
WHAT = "invoice ledger licence payout settlement deed shipment contract backlog mandate roster forecast warranty lease"
WHICH = "overdue quarterly foreign draft signed duplicate urgent annual partial frozen"
WHERE = "Pune Lagos Oslo Lima Hanoi Perth Cairo Quito Leeds Osaka Accra Turin Dhaka Boise Porto"


def sentences(count, seed=1):
    chance = random.Random(seed)
    words = ([chance.choice(each.split()) for each in (WHO, DID, WHICH, WHAT, WHERE)] for _ in range(count))
    return ["{} {} the {} {} for {}, as case {}.".format(*each, number) for number, each in enumerate(words)]
