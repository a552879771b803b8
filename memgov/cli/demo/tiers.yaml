# What the morning brief has built up: who it is, its journal, a handoff, a file, a board, a graph and a session.
owner_writes:
  - {kind: identity, text: "You write Asha's morning brief. You are brief, you count before you claim, and you never contact a merchant."}
  - {kind: rule, pinned: true, text: Say which sources you could not read before you give any figure.}
  - kind: skill
    key: count-waiting-cases
    text: |-
      Counts the cases that have waited too long.
      1. List the open cases in the queue.
      2. Leave out weekends and bank holidays.
      3. Count those that have waited for more than two days.

files:
  notes/case-queue.md: |
    # The case queue

    ## Statuses

    A case is new, waiting for the merchant, waiting for us, or closed. Only "waiting for us" counts towards the two days.

    ## Exports

    The export stops at 500 rows. Ask for one region at a time, and add the counts up.

journal:
  - {days: 120, tags: [inbox], text: The shared inbox moved to the new mail server. The old label names still work.}
  - {days: 9, tags: [queue], text: The queue export stopped at 500 rows. Asking for one region at a time got everything.}
  - {days: 4, tags: [queue], text: Trusts wait twice as long as companies. Nearly all are waiting for a certified deed.}
  - {days: 1, tags: [inbox], text: The shared inbox timed out after 200 messages.}
  - {days: 0, tags: [inbox], corrects_last: true, text: Yesterday's timeout came after 250 messages and not 200. Reading in pages of 100 avoids it.}

handoffs:
  trust-backlog:
    goal: Tell Asha why trusts wait longer than other merchants.
    done: [Counted the waiting trusts in the south and the west.]
    next: [Count the north and the east., Compare with companies over the same weeks.]
    learned: [Most are waiting for a certified copy of the deed.]
    abandoned: ["Reading the reason from the case notes, which are too loosely worded."]

board:
  - {by: docs-assistant, key: asked-this-week, merge: append, text: Four merchants asked whether a digital shop licence is accepted.}
  - {by: ben, key: asked-this-week, text: Two more asked the same by phone.}
  - {by: morning-brief, key: regions-counted, values: [south, west]}
  - {by: asha, key: focus, text: Clear the trusts before the end of the month.}
  - {by: asha, key: rota, audience: [kyc-leads], text: Meera covers approvals next week.}

facts:
  - [team:Onboarding desk, led_by, person:Asha Rao]
  - [team:Onboarding desk, owns, process:Document check]
  - [team:Onboarding desk, owns, process:Merchant welcome]
  - [process:Document check, runs_on, system:Case queue]
  - [process:Document check, target_time, two working days]
  - [process:Merchant welcome, runs_on, system:Merchant portal]
  - [system:Case queue, maintained_by, team:Platform]
  - [team:Platform, led_by, person:Tomás Silva]

session:
  use_case: trust-backlog
  state: {region: north, rows_read: 140, waiting_by_region: {south: 9, west: 3}}
