"""What keeping questions costs, how long an impact preview takes, how well bisection aims, and false alarms."""

import random
import statistics
import time

from benchmarks.installation import BOT, installation, set_up_django_for, timed, workflow
from benchmarks.texts import sentences
from tests.system.server import eventually

ENTRIES, QUESTIONS = 10_000, 1000
HISTORIES, CARDS = 20, 200
SIMULATED, LOOKS = 1000, 1000


def write(address, changes):
    """Puts versions straight into the store, as a publication does."""
    from memgov.core.inputs import parse
    from memgov.core.tenant import in_tenant
    from memgov.store.actions.entries import write_versions
    from memgov.store.actions.scopes import lock_scope
    from memgov.store.content import Add, Replace
    from memgov.store.models import Scope
    from memgov.store.plans import plan
    from memgov.tenancy.actor import Actor
    from memgov.tenancy.models import Tenant

    with in_tenant(Tenant.objects.get(name="bench").id):
        scope = lock_scope(Scope.objects.get(name=address.partition("/")[2]).id)
        steps = plan(scope, [parse(Replace if "entry" in each else Add, each) for each in changes])
        return write_versions(scope, steps, actor=Actor.process(), sources=[""] * len(steps))


def cost_of_keeping(bot, texts):
    times = {"keeps": [], "plain": []}
    for name in times:
        write(f"workflow/{name}", [{"action": "add", "text": text} for text in texts[:1000]])
    for number, text in enumerate(texts[:2000]):
        for name in sorted(times, reverse=number % 2 == 0):
            times[name].append(timed(bot.post, "/recall", query=f"{text[:50]}?", scopes=[f"workflow/{name}"])[0])
    keeps, plain = (statistics.median(each) * 1000 for each in times.values())
    print(f"recall, p50: {plain:.2f} ms, and {keeps:.2f} ms when the question is kept: {keeps / plain - 1:+.1%}")


def preview(bot, approver, texts):
    entries = write("workflow/large", [{"action": "add", "text": text} for text in texts])
    for text in texts[:QUESTIONS]:
        bot.post("/recall", query=f"{text[:50]}?", scopes=["workflow/large"])
    for entry in entries[:2]:  # for the first, the worker also loads the scope
        change = {"action": "replace", "entry": str(entry.id), "version": 1, "text": f"{entry.text} Not on Sundays."}
        start, card = time.perf_counter(), bot.post("/cards", scope="workflow/large", changes=[change])
        while (impact := approver.get(f"/cards/{card['id']}/impact"))["state"] == "pending":
            time.sleep(0.5)
        print(f"preview of {impact['asked']} questions on {len(texts)} entries: {time.perf_counter() - start:.1f} s")


def bisection(bot, approver, texts, chance):
    """Each history is 200 writes, of which one rewords the entry that a case needs, or crowds it out."""
    right, replays = 0, []
    for number in range(HISTORIES):
        scope, planted_at, needed = f"workflow/history-{number}", chance.randrange(1, CARDS), chance.choice(texts)
        (entry,) = write(scope, [{"action": "add", "text": f"{needed} The code is 7431."}])
        for step, text in enumerate(chance.sample([each for each in texts if each != needed], CARDS - 1), 1):
            changes = [{"action": "add", "text": text}]
            if step == planted_at and number % 2:
                changes = [
                    {"action": "replace", "entry": str(entry.id), "version": 1, "text": f"{needed} The code is 9."}
                ]
            elif step == planted_at:
                changes = [{"action": "add", "text": needed + "!" * count} for count in range(5)]
            written = write(scope, changes)
            if step == planted_at:
                planted = {str(each.id) for each in written}
        case = {"kind": "corrected", "question": needed, "assert": [{"type": "contains", "value": "7431"}]}
        path = f"/cases/{bot.post('/cards', scope=scope, cases=[case])['cases'][0]['id']}/bisect"
        approver.post(path)
        eventually(lambda path=path: approver.get(path)["state"] != "running", 120)
        found = approver.get(path)
        right += found["entry"] in planted and found["version"] == 1 + number % 2
        replays.append(found["replays"])
    print(f"bisection: {right} of {HISTORIES} right, among {CARDS} writes, in {min(replays)} to {max(replays)} replays")


def false_alarms(chance):
    from corrections.outcomes.rates import Counts, compare

    def is_called(rate, after_rate, earlier):
        bad, later = sum(chance.random() < rate for _ in range(earlier)), 0
        for count in range(1, LOOKS + 1):
            later += chance.random() < after_rate
            if compare(Counts(earlier - bad, bad), Counts(count - later, later)) in ("helped", "hurt"):
                return True
        return False

    for rate, after_rate in ((0.02, 0.02), (0.1, 0.1), (0.3, 0.3), (0.5, 0.5), (0.3, 0.1)):
        called = {n: sum(is_called(rate, after_rate, n) for _ in range(SIMULATED)) / SIMULATED for n in (10, 100, 1000)}
        shares = ", ".join(f"{share:.1%} with {earlier} earlier answers" for earlier, share in called.items())
        print(f"bad rate {rate:.0%}, then {after_rate:.0%}: called helped or hurt in {shares}")


def main():
    scopes = [workflow(name, keep_questions_days=30) for name in ("keeps", "large")]
    scopes += [workflow(name) for name in ("plain", *(f"history-{number}" for number in range(HISTORIES)))]
    with installation(agents=[BOT], scopes=scopes) as server:
        set_up_django_for(server)
        bot, approver, texts = server.client("bot"), server.client("approver"), sentences(ENTRIES)
        cost_of_keeping(bot, texts)
        preview(bot, approver, texts)
        bisection(bot, approver, texts[:1000], random.Random(1))
    false_alarms(random.Random(1))


if __name__ == "__main__":
    main()
