import json
import re
from contextlib import nullcontext
from urllib.parse import urlencode

import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from memgov.cli.main import app
from memgov.core import ledger
from memgov.core.errors import Refusal
from memgov.tenancy.actions.principals import set_active
from memgov.tenancy.actor import Actor
from tests.client.howto import DOCS, commands_in
from tests.console.test_sign_in import is_signed_in
from tests.provisioning.directory import ENTERPRISE, GROUP, USER, Directory, fails, members, new_token, user
from tests.world import Caller, body_of, refused

OIDC = {"issuer": "https://id.example.com", "client_id": "memgov"}


def test_oktas_requests_add_change_and_remove_a_person(acme, idp):
    empty = idp.get("Users", filter='userName eq "Nia.Okoro@example.com"', startIndex=1, count=100)
    assert (empty["totalResults"], empty["Resources"]) == (0, [])
    sent = user("nia.okoro", name={"givenName": "Nia", "familyName": "Okoro"}, externalId="00u1", locale="en-US")
    sent |= {"emails": [{"primary": True, "value": "nia@example.com", "type": "work"}], "groups": [], "password": "x"}
    reply = idp.send("POST", "Users", sent)
    made = body_of(reply, 201)
    assert (reply["Location"], "password" in made) == (made["meta"]["location"], False)
    nia = acme.principal("nia-okoro")
    assert (nia.name, nia.email, nia.has_usable_password()) == ("Nia Okoro", "nia@example.com", False)
    assert idp.find("Users", 'userName eq "Nia.Okoro@example.com"') == [made["id"]]
    fails(idp.send("POST", "Users", sent), 409, "uniqueness")

    body_of(idp.send("PUT", f"Users/{made['id']}", made | {"name": {"givenName": "Nia", "familyName": "Eze"}}))
    assert acme.principal("nia-okoro").name == "Nia Eze"
    assert idp.set_active(made["id"], False)["active"] is False
    assert idp.set_active(made["id"], True)["active"] is True


def test_entras_requests_add_change_and_delete_a_person(acme, idp):
    emails = [{"primary": True, "type": "work", "value": "nia@corp.local"}]
    more = {"externalId": "42", "emails": emails, "meta": {"resourceType": "User"}, ENTERPRISE: {"department": "KYC"}}
    id = idp.add("nia", schemas=[USER, ENTERPRISE], roles=[{"value": "admin"}], **more)
    for filter in ('externalId eq "42"', 'emails[type eq "work"].value eq "NIA@corp.local"'):
        assert idp.find("Users", filter) == [id]
    assert idp.find("Users", f'id eq "{id}" and (active eq false or userName eq "%")') == []
    reply = idp.patch(
        f"Users/{id}",
        {"op": "Replace", "path": 'emails[type eq "work"].value', "value": "eze@corp.local"},
        {"op": "Add", "path": "name.familyName", "value": "Eze"},
        {"op": "replace", "value": {"name.givenName": "Nia", f"{ENTERPRISE}:employeeNumber": "7"}},
        {"op": "Add", "path": f"{ENTERPRISE}:manager", "value": id},
        {"op": "Add", "path": 'roles[primary eq "True"].value', "value": "admin"},
        {"op": "Add", "path": 'phoneNumbers[type eq "work"].value', "value": "1"},
        {"op": "Replace", "path": "userName", "value": "eze@example.com"},
    )
    assert body_of(reply)["userName"] == "eze@example.com"
    nia = acme.principal("nia")
    assert (nia.name, nia.email, nia.roles, nia.is_active) == ("Nia Eze", "eze@corp.local", [], True)
    assert body_of(idp.patch(f"Users/{id}", {"op": "Replace", "path": "active", "value": "False"}))["active"] is False
    assert body_of(idp.patch(f"Users/{id}", {"op": "Add", "path": "displayName", "value": "N"}))["active"] is False
    assert idp.send("DELETE", f"Users/{id}").status_code == 204
    fails(idp.send("GET", f"Users/{id}"), 404)
    assert idp.add("eze", emails=[{"value": "eze@corp.local"}]) != id  # a namesake does not get her memory


@pytest.mark.parametrize(
    "removal",
    [
        lambda id: {"op": "remove", "path": f'members[value eq "{id}"]'},
        lambda id: {"op": "Remove", "path": "members", "value": [{"$ref": None, "value": id}]},
        lambda id: {"op": "remove", "path": "members", "value": [{"display": "Nia", "value": id}]},
    ],
)
def test_a_group_fills_its_team(acme, idp, removal):
    asha, nia, group = idp.add("asha"), idp.add("nia"), idp.group("KYC Leads")
    assert (asha, group) == (str(acme.principal("asha").id), str(acme.principal("leads").id))
    joining = {"op": "add", "path": "members", "value": [{"value": each, "display": "x"} for each in (asha, nia)]}
    for _ in range(2):
        assert idp.patch(f"Groups/{group}", joining).status_code == 204
    acme.work()
    assert members(acme) == ["asha", "nia"]
    assert acme.notices("cora", "The identity provider added asha, nia to the team leads")
    assert idp.find("Groups", f'id eq "{group}" and members[value eq "{nia}"]') == [group]
    assert idp.patch(f"Groups/{group}", removal(nia)).status_code == 204
    assert (
        idp.patch(f"Groups/{group}", {"op": "replace", "value": {"id": group, "displayName": "L"}}).status_code == 204
    )
    assert members(acme) == ["asha"]
    (found,) = idp.get("Groups", filter='displayName eq "l"', excludedAttributes="members")["Resources"]
    assert "members" not in found
    body_of(idp.send("PUT", f"Groups/{group}", {"schemas": [GROUP], "displayName": "L", "members": [{"value": nia}]}))
    assert idp.get(f"Groups/{group}")["members"] == [{"value": nia}]
    idp.patch(f"Groups/{group}", {"op": "replace", "path": "members", "value": [{"value": asha}]})
    idp.patch(f"Groups/{group}", {"op": "add", "path": "members", "value": [{"value": idp.add("abe")}]})
    assert members(acme) == ["abe", "asha"]
    idp.patch(f"Groups/{group}", {"op": "remove", "path": "members"})
    assert members(acme) == []
    idp.patch(f"Groups/{group}", joining)
    assert idp.send("DELETE", f"Groups/{group}").status_code == 204
    assert (members(acme), acme.principal("leads").is_active, idp.get("Groups")["totalResults"]) == ([], True, 0)


def test_an_unmapped_group_takes_over_no_team_and_a_user_no_handle(acme, idp):
    assert idp.group("leads", idp.add("cora"), idp.add("memgov")) != str(acme.principal("leads").id)
    assert (members(acme), acme.principal("cora").provisioned) == (["abe", "amir", "asha"], "")
    fails(idp.send("PUT", f"Users/{acme.principal('cora').id}", user("x", active=False)), 404)
    assert idp.send("DELETE", f"Groups/{idp.group('Night Shift')}").status_code == 204
    assert not acme.principal("night-shift").is_active


def test_lists_come_in_pages_and_the_service_describes_itself(idp):
    ids = [idp.add(f"p{number}") for number in range(3)]
    page = idp.get("Users", startIndex=2, count=5, attributes="userName")
    assert (page["totalResults"], page["itemsPerPage"], [each["id"] for each in page["Resources"]]) == (3, 2, ids[1:])
    assert "emails" not in page["Resources"][0]
    assert idp.get("Users", count=0)["Resources"] == idp.get("Users", startIndex=10**30)["Resources"] == []
    assert idp.get("ServiceProviderConfig")["patch"] == {"supported": True}
    assert [each["endpoint"] for each in idp.get("ResourceTypes")["Resources"]] == ["/Users", "/Groups"]
    assert "roles" not in [each["name"] for each in idp.get(f"Schemas/{USER}")["attributes"]]


def test_bad_input_gets_a_scim_error_and_changes_nothing(acme, idp):
    id = idp.add("asha")
    group, before = idp.group("KYC Leads", id), acme.count("principal.changed")
    for filter in ("userName eq", 'title eq "x"', 'userName co "a"', "userName eq 1", "(" * 1001, "not (" * 190):
        fails(idp.send("GET", f"Users?{urlencode({'filter': filter})}"), 400, "invalidFilter")
    for query in ({"filter": r'userName eq "\u0000"'}, {"count": "many"}):
        fails(idp.send("GET", f"Users?{urlencode(query)}"), 400, "invalidValue")
    for body in (b"{", b"[]", b""):
        fails(idp.send("POST", "Users", body), 400, "invalidSyntax")
    for body in ({"schemas": [USER]}, user("x" * 300), user("a\0"), user("a", emails=[{"value": "none"}])):
        fails(idp.send("POST", "Users", body), 400, "invalidValue")
    fails(idp.send("POST", "Users", user("other", emails=[{"value": "ASHA@example.com"}])), 409, "uniqueness")
    for member in ("nobody", group, str(acme.principal("adam").id)):
        adding = {"op": "add", "path": "members", "value": [{"value": member}]}
        fails(idp.patch(f"Groups/{group}", {"op": "remove", "path": "members"}, adding), 400, "invalidValue")
    fails(idp.patch(f"Users/{id}", {"op": "replace", "path": "active", "value": "perhaps"}), 400, "invalidValue")
    fails(idp.patch(f"Users/{id}", {"op": "remove", "path": "emails["}), 400, "invalidPath")
    fails(idp.patch(f"Users/{id}", *[{"op": "remove", "path": "name"}] * 1001), 413)
    fails(idp.send("DELETE", "Users"), 405)
    fails(idp.send("POST", "Bulk", {}), 404)
    assert (members(acme), acme.count("principal.changed")) == (["asha"], before)


def test_a_leaver_loses_sessions_and_tokens_at_once_even_if_the_rest_is_refused(acme, idp):
    mark = ledger.mark()
    id, browser, caller = idp.add("asha"), acme.browser("asha"), acme.asha
    body_of(idp.send("PUT", f"Users/{id}", user("asha", active=False, emails=[{"value": "none"}])))
    assert not is_signed_in(browser)
    refused(caller.get("/me"), 401, "no_valid_token")
    assert acme.events("principal.deactivated")[0].actor_id == acme.principal("identity:provider").id
    acme.work()
    assert [line["active"] for line in ledger.read(mark) if line.get("principal") == id][-1] is False
    assert body_of(acme.audrey.get("/events"))["items"]


def test_it_gives_no_role_by_a_return_or_an_email_and_does_not_overrule_an_admin(acme, idp):
    acme.fleet["sign_in"]["oidc"] = OIDC
    acme.apply()
    adam, abe = idp.add("adam"), idp.add("abe")
    assert "They have a role" in fails(idp.send("PUT", f"Users/{adam}", user("mallory")), 403)
    assert acme.principal("adam").roles == ["admin"]
    idp.set_active(adam, False)
    assert (idp.set_active(adam, True)["active"], acme.principal("adam").roles) == (True, [])
    with acme.inside():
        set_active(acme.principal("abe"), False, actor=Actor.process())
    assert body_of(idp.send("PUT", f"Users/{abe}", user("abe")))["active"] is False


def test_the_token_opens_only_scim_in_its_own_tenant_while_that_is_on(acme, globex, idp):
    for token in (idp.token, f"scim {idp.token}"):
        refused(Caller(token).get("/me"), 401, "no_valid_token")
    for token in (acme.adam.token, "", idp.token.replace(f"_{acme.id}_", f"_{globex.id}_")):
        fails(Directory(token).send("GET", "Users"), 401)
    with pytest.raises(Refusal, match="SCIM is off"):
        new_token(globex)
    second = Directory(new_token(acme))
    fails(idp.send("GET", "Users"), 401)
    acme.work()
    assert acme.notices("adam", "made a SCIM token")
    del acme.fleet["sign_in"]
    acme.apply()
    fails(second.send("GET", "Users"), 403)


def test_the_fleet_file_does_not_undo_the_provider(acme, idp):
    asha, omar, nia = idp.add("asha", displayName="Asha Iyer"), idp.add("omar"), idp.add("nia")
    idp.group("KYC Leads", asha, nia)
    idp.group("Night Shift", nia)
    idp.set_active(omar, False)
    report = acme.apply(prune=True)
    assert (report.changes, members(acme), acme.principal("asha").name) == ([], ["asha", "nia"], "Asha Iyer")
    assert [each for each in report.warnings if each.startswith("omar has left") and "identity provider" in each]

    acme.fleet["teams"][0]["members"] = ["bot"]
    acme.fleet["people"].append(listed := {"handle": "nia", "roles": ["admin"], "email": "another.nia@example.com"})
    with pytest.raises(Refusal, match="gives nia another email"):
        acme.apply()
    del listed["email"]
    acme.apply()
    assert (acme.principal("nia").roles, members(acme)) == (["admin"], ["asha", "bot", "nia"])
    acme.fleet["people"].remove(listed)
    assert acme.apply(prune=True).changes == ["~ person nia: roles"]
    assert (acme.principal("nia").roles, acme.principal("nia").is_active) == ([], True)


def test_an_erased_persons_names_do_not_come_back(acme, idp):
    id = idp.add("nia", displayName="Nia Okoro")
    assert acme.cora.post("/erasures", principal="nia").status_code < 300
    acme.work()
    assert body_of(idp.send("PUT", f"Users/{id}", user("nia", displayName="Nia Okoro")))["userName"] == "nia"
    nia = acme.principal("nia")
    assert (nia.name, nia.email, nia.provider_names) == ("", "", {})


def test_the_pages_commands_work(acme, tmp_path, monkeypatch):
    for module in ("main", "database"):  # the tests' database is up already
        monkeypatch.setattr(f"memgov.cli.{module}.database", nullcontext)
    monkeypatch.setattr("memgov.cli.main.set_up_django", lambda: None)
    monkeypatch.chdir(tmp_path)
    shown = YAML(typ="safe").load(re.search(r"```yaml\n(.*?)```", (DOCS / "provisioning.md").read_text(), re.S)[1])
    (tmp_path / "fleet.yaml").write_text(json.dumps(acme.fleet | shown))

    def run(arguments):
        done = CliRunner().invoke(app, [acme.name if each == "acme" else each for each in arguments])
        assert done.exit_code == 0, done.exception
        return done.stdout.strip()

    apply, make, revoke = commands_in("provisioning")
    run(apply)
    idp = Directory(run(make))
    idp.group("KYC Leads", idp.add("nia"))
    assert members(acme) == ["nia"]
    assert run(revoke) == "The token is revoked."
    fails(idp.send("GET", "Users"), 401)
