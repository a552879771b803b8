# A month of cards in workflow/payouts, for the dashboard. Each was proposed `days` ago and decided `hours` later.
# A card is published unless it is `rejected`. One that `fails` its replay is approved first.
- {days: 29, hours: 30, text: Payouts go out each working day at noon., says: at noon}
- {days: 28, hours: 52, text: Every transfer has a UTR that the merchant can quote to their bank., says: UTR}
- {days: 27, hours: 6, text: Settlement reports are under Statements in the portal., says: Statements}
- {days: 24, hours: 26, text: Fees are deducted before the money is sent., says: deducted}
- {days: 23, hours: 70, text: Tell merchants that weekend sales arrive instantly., says: instantly, rejected: They arrive on Monday.}
- {days: 22, hours: 20, text: Chargebacks belong to the disputes team., says: disputes team}
- {days: 19, hours: 4, text: A tax invoice is issued every month., says: tax invoice}
- {days: 17, hours: 28, text: Balances under Rs 100 are carried forward., says: Rs 500, fails: true, rejected: The rule and its case give different amounts.}
- {days: 16, hours: 45, text: Refunds return to the customer's original card., says: original card}
- {days: 13, hours: 8, text: Offer early settlement to anyone who asks., says: early settlement, rolled_back: The pilot has not started yet.}
- {days: 12, hours: 24, text: Only the account's owner can change its bank details., says: bank details}
- {days: 9, hours: 18, text: Foreign sales are converted to rupees., says: rupees}
- {days: 8, hours: 50, text: Never ask a merchant for their PIN., says: PIN}
- {days: 5, hours: 5, text: The risk team decides when a hold is lifted., says: risk team}
- {days: 3, hours: 22, text: Give a ticket number with every escalation., says: ticket number}
