import html
import io
import re
import zipfile
from datetime import timedelta

import pytest
from django.utils import timezone

from audit.verify import verify
from tests.world import KYC, NEW, OLD, SIGNED, add, body_of, case, replace


@pytest.fixture
def pack(acme, tmp_path):
    def download(days_ago=0, **more):
        day = timezone.localdate() - timedelta(days=days_ago)
        response = acme.browser("audrey").post("/admin/inspection/", {"since": day, "until": day, **more})
        zipfile.ZipFile(io.BytesIO(response.getvalue())).extractall(tmp_path)
        assert verify(tmp_path / "log").seq == len(acme.events())
        report = (tmp_path / "report.html").read_text()
        assert "<script" not in report
        return " ".join(html.unescape(re.sub("<[^>]+>", " ", re.sub("</?(ins|del)>", "", report))).split())

    return download


def test_the_report_has_each_change_with_its_evidence_and_no_private_text(acme, pack):
    card = acme.publish(replace(acme.seed(), NEW), source="<script>Policy 4.2", cases=[case("LLP agreement")])
    body_of(acme.rolf.press("rollback", card, reason="Too soon."))
    acme.fleet["outbound_hosts"] = []
    acme.fleet["teams"][0]["members"].append("otto")
    acme.configure(readers=["bot"])
    acme.ben.remember("user/ben", "MARKER one.")
    suggestion = acme.bot.acting_for("ben").propose(add("MARKER two."), scope="user/ben", source="MARKER")
    acme.ben.approve(suggestion)
    acme.work()

    report = pack()
    for said in (
        f"Version 1 {OLD} Version 2 {NEW}",
        "Source <script>Policy 4.2",
        "Approved by asha",
        "Failed Passed",
        "The agent was not asked",
        "Reason Too soon.",
        "readers: from ben, bot to bot",
        "outbound hosts: from any to none",
        "capabilities: remember for user; acts for: external people",
        "published to user/ben",
        "ben Added an entry user/ben",
    ):
        assert said in report
    assert "Changed: leads changed: members; members added: otto; members: abe, amir, asha, otto" in report
    assert ("MARKER" in report, acme.count("log.inspected")) == (False, 1)
    assert (NEW in pack(scope=acme.scope(KYC).id), NEW in pack(scope=acme.scope(SIGNED).id)) == (True, False)
    assert "Publications and rollbacks 0" in pack(days_ago=1)


@pytest.mark.parametrize("dates", [("2026-02-01", "2026-01-01"), ("2026-01-01", "9999-12-31")])
def test_impossible_dates_are_refused(acme, dates):
    response = acme.browser("audrey").post("/admin/inspection/", dict(zip(("since", "until"), dates, strict=True)))
    assert list(response.context["form"].errors) == ["until"]
