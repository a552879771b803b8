"""Keys are put together from parts, so that no scanner takes this file for a leak."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memgov.core.scanning import CONTACTS, LABELS, find

MIXED = "aB3dE6gH9j" * 10
HEX = "0f1e2d3c4b5a6978" * 4
CARD = "4111 1111 1111 1111"
PEM = "-----BEGIN RSA " + "PRIVATE KEY-----\n" + MIXED[:64]


def found(text):
    return [(finding.type, text[finding.start : finding.end]) for finding in find(text)]


@pytest.mark.parametrize(
    "key",
    [
        "AKIA" + MIXED[:16].upper(),
        "ghp" + "_" + MIXED[:36],
        "github" + "_pat_" + MIXED[:82],
        "glpat" + "-" + MIXED[:20],
        "xoxb" + "-1234567890-1234567890-" + MIXED[:24],
        "https://hooks.slack" + ".com/services/T0AAAAAAA/B0AAAAAAA/" + MIXED[:24],
        "sk" + "_live_" + MIXED,
        "AIza" + MIXED[:35],
        "sk" + "-" + MIXED[:48],
        "sk" + "-proj-" + MIXED,
        "sk" + "-ant-api03-" + MIXED,
        "SG" + "." + MIXED[:22] + "." + MIXED[:43],
        "mg" + "_12_" + HEX,
        "in" + "_7_" + HEX,
        "eyJ" + "hbGciOiJIUzI1NiJ9." + "eyJ" + "zdWIiOiIxIn0." + MIXED[:43],
        PEM + "\n-----END RSA " + "PRIVATE KEY-----",
        PEM,
    ],
    ids=lambda key: key[:6],
)
def test_a_key_is_found_whole_by_its_shape_alone(key):
    assert found(f"Use {key}, then deploy.") == [("credential", key)]


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("NAS pass={}", "Example123"),
        ("password: {}", "hunter2x"),
        ("**Password:** {}", "hunter2x"),
        ("PGPASSWORD={} psql", "swordfish"),
        ("The wifi password is {}.", "Tr0ub4dor&3"),
        ("The password for the staging box is {}", "P@ssword"),
        ("The door passcode is {}.", "482913"),
        ('passphrase: "{}"', "correct horse battery"),
        ('{{"api_key": "{}"}}', "abcdefghijkl"),
        ("clientSecret = '{}'", MIXED[:12]),
        ("aws_secret_access_key = {}", MIXED[:19] + "/" + MIXED[:20]),
        ("GET /x?token=null&password={}&page=2", "hunter2x"),
        ("secret: password: {}", "hunter2x"),
        ("mysql --password {}", "hunter2x"),
        ("postgres://app:{}@db.example.com/main", "s3cr@t"),
        ("postgres://app:{}@localhost/main", "Zebra991"),
        ("amqp://guest:{}@mq.acme.co", "guest"),
        ("redis://:{}@localhost:6379", "swordfish"),
        ("curl -s -u admin:{} localhost", "swordfish"),
        ("Authorization: Bearer {}", MIXED[:24]),
    ],
)
def test_a_password_is_found_by_its_name_or_place(template, secret):
    assert found(template.format(secret)) == [("credential", secret)]


@pytest.mark.parametrize(
    ("kind", "template", "value"),
    [
        ("payment_card", "{}", CARD),
        ("payment_card", "Paid with {}.", "5555-5555-5555-4444"),
        ("payment_card", "Paid with {}.", "3782 822463 10005"),
        ("payment_card", "{} 12/29", CARD),
        ("payment_card", "{} 123", CARD),
        ("payment_card", "Refund this order: {}", CARD),
        ("payment_card", "card_id={}", "4111111111111111"),
        ("payment_card", "Since 2024 {}", CARD),
        ("payment_card", "7,{},asha", "4111111111111111"),
        ("payment_card", "卡号{}已挂失", "4111111111111111"),
        ("payment_card", "Her Maestro is {}", "675900000000"),
        ("iban", "Pay {} from now on", "BE68 5390 0754 7034"),
        ("iban", "Pay {}.", "GB82WEST12345698765432"),
        ("iban", "pay {}", "de89 3704 0044 0532 0130 00"),
        ("ssn", "He gave {}.", "536-90-4399"),
        ("ssn", "SSN {}", "536904399"),
        ("aadhaar", "She gave {}.", "2341 2341 2346"),
        ("aadhaar", "Aadhaar: {}", "234123412346"),
        ("pan", "She gave {}.", "ACUPA7085R"),
        ("pan", "pan no: {}", "abcde1234f"),
        ("email", "Write to {}.", "asha.rao+ops@mail.example.co.in"),
        ("email", "Asha <{}>", "asha@acme.co"),
        ("email", "请联系{}谢谢", "asha@acme.co"),
        ("phone", "Asha, {}, is on leave", "+91 98765 43210"),
        ("phone", "Try {}", "+14155552671"),
        ("phone", "Try {}", "(415) 555-2671 ext. 12"),
        ("phone", "Try {} 9am to 5pm", "020 7946 0958"),
        ("phone", "Suite 12 {}", "415-555-2671"),
        ("phone", "Her mobile number is {}.", "9876543210"),
        ("phone", "Call Asha on {}", "98765 43210"),
        ("phone", "{} (fax)", "555 2671"),
    ],
)
def test_a_personal_number_or_contact_is_found_with_its_type(kind, template, value):
    assert found(template.format(value)) == [(kind, value)]
    assert kind in LABELS


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in " + HEX[:40],
        "sha256:" + HEX,
        "Rule a3f9c1.",
        "550e8400-e29b-41d4-a716-446655440000",
        "41111111-1111-1111-2341-234123412346",
        "Order 4111111111111111 shipped",
        "Approve the card for order 4111111111111111",
        "Order #112-4567890-1234567",
        "Invoice no. 536-90-4399, ticket 415-555-2671, INV-0207-946095",
        "Tracking number 2341 2341 2346",
        "It reached 234123412346 rows",
        "Call on 2026-12-25 09:30, or call 25.12.2026",
        "Call us 0900-1700",
        "The card was approved at 1766656381004",
        "The call at 1766656381 failed",
        "Contact us at 10 000 000 users, or at $1,250,000.00, or ₹12,50,000",
        "The balance moved by +1250000.50",
        "A score of 0.4111111111111111",
        "Mobile 120.0.6099.109 and phone 192.168.10.100",
        "We have 1200000 mobile users",
        "ISBN 978-0-306-40615-7",
        "password=$DB_PASSWORD token=${TOKEN} api_key=<your key> secret={{ vault.secret }}",
        "postgres://app:${PASSWORD}@db.example.com/main and postgres://user:password@localhost",
        'api_key = os.environ["API_KEY"]',
        "password=******** API_KEY=your-api-key-here PWD=/home/asha",
        "Authorization: Bearer $TOKEN",
        "Set it to you@acme.co, admin@yourdomain.com or 1+bot@users.noreply.github.com",
        "Mail test@example.com, a@docs.example.org or b@shop.test, from noreply@acme.co or do-not-reply@acme.co",
        "postgres://postgres:postgres@localhost/app and amqp://guest:guest@rabbit:5672 with POSTGRES_PASSWORD=postgres",
        "api_key=your_openai_key secret=changeme token=sk-proj-xxxxxxxxxxxxxxxxxxxxxxxx password=put-it-here",
        "max_tokens=4096 pass=1200 fail=3",
        "git@github.com:org/repo.git",
        "ssh deploy@build.example.com",
        "Use react@18.2.0 and logo@2x.png",
        "Rotate the API key monthly",
        "Password: must be 12 characters",
        "Password: 12 characters or more",
        "The password is stored in 1Password. The token is base64-encoded. The password is argon2id.",
        "Never ask for a password, token, PAN, Aadhaar or SSN.",
        "Bearer authentication is required",
        "sk-learn-is-not-the-name-of-the-package",
        "می\u200cخواهم 👩\u200d💻",
        "",
    ],
)
def test_ordinary_text_passes(text):
    assert found(text) == []


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("payment_card", "41\u200b11 1111\u2060 1111 11\u200d11"),
        ("payment_card", CARD.replace(" ", "\u00a0")),
        ("payment_card", "４１１１　１１１１　１１１１　１１１１"),
        ("aadhaar", "२३४१ २३४१ २३४६"),
        ("ssn", "536\u201190\u20114399"),
        ("credential", "gh\u200bp_" + MIXED[:36]),
        ("email", "asha＠acme.co"),
    ],
)
def test_a_disguised_value_is_found_at_its_place_in_the_original(kind, value):
    assert found(f"👩\u200d💻 ﬁne\u200b: {value} ok") == [(kind, value)]


def test_an_invisible_character_does_not_glue_a_value_to_a_word():
    assert found(f"card\u200b{CARD}") == [("payment_card", CARD)]


def test_a_contact_gives_way_to_what_is_always_refused():
    assert found("4111111111111111@example.com") == [("payment_card", "4111111111111111")]
    assert {"email", "phone"} == CONTACTS


@given(st.lists(st.sampled_from([CARD, "pass=", "a@b.co", "+1", "415-555-2671", *" \u200b\ud800\0'-.(x1٣"])))
def test_findings_are_in_order_inside_the_text_and_apart(parts):
    text = "".join(parts)
    findings = find(text)
    assert all(0 <= finding.start < finding.end <= len(text) for finding in findings)
    assert all(first.end <= second.start for first, second in pairwise(findings))
