"""Each column that could hold text is either erasable or declared free of memory text. A new one fails until it is."""

from memgov.privacy.places import PLACES

# By table: ids, handles, codes, counts, keyed hashes, and an admin's settings.
FREE = """
    api_keptreply: key request
    core_sentform: key led_to
    audit_checkpoint: statement
    audit_event: action target_type details chain_hash
    auth_group: name
    auth_permission: name codename
    core_counter: key
    core_daily: name
    core_heartbeat: name
    core_job: name state error
    corrections_approval: compatible overridden
    corrections_card: state missing arrival verdict outcome alarm
    corrections_cardsubject: purpose
    corrections_case: kind
    corrections_checkrun: editions not_run statements clashes
    corrections_comparison: seen
    corrections_correction: project mode state reason
    corrections_bisection: state reason
    corrections_impact: items
    corrections_decision: verb
    corrections_edition: format digest error embedder
    corrections_exportedfile: mark
    corrections_importrecord: versions
    corrections_finding: result reason marks
    corrections_receipt: urgent_by stood_in versions approvers approvers_added_later policy verdict checks editions
    corrections_replay: runner verdict summary heads basis results
    corrections_replaytoken: digest
    corrections_scopecomparison: pairs
    corrections_source: state error
    corrections_sourcequery: answer
    django_content_type: app_label model
    django_migrations: app name
    django_session: session_key session_data
    mfa_authenticator: type data
    notify_delivery: body error
    notify_notice: topic path
    notify_webhook: url
    privacy_erasure: of state found counts readers
    slack_click: user verb refusal
    slack_followedcard: stamp
    slack_message: email_digest channel ts digest
    slack_workspace: team
    store_consent: purpose basis end
    store_entry: overrides kind derived_from corrects merge audience
    store_grant: right
    store_historicalentry: overrides kind derived_from corrects merge audience history_type history_change_reason
    store_scope: level name require schema restricted contacts allowed_contacts replay
    store_setup: ontology model purposes
    store_storedindex: model
    store_trace: change
    store_vector: model
    tenancy_accesschange: of state names
    tenancy_principal: password identity handle kind roles capabilities purposes provisioned successors
    tenancy_run: result verdict
    tenancy_signinlink: digest
    tenancy_tenant: name contacts allowed_contacts time_zone outbound_hosts sign_in
    tenancy_token: digest last_four mode
"""
NEVER_WRITTEN = {"django_admin_log", "account_emailaddress", "account_emailconfirmation"}
NEVER_WRITTEN |= {f"socialaccount_social{name}" for name in ("account", "app", "token")}
HASHED_BY_THE_SWEEP = {("store_subject", "ref")}
HARMLESS_TYPES = ["uuid", "_uuid", "bool", "int2", "int4", "_int4", "int8", "timestamptz", "date", "interval"]


def test_every_text_json_or_vector_column_is_erasable_or_declared_free_of_memory_text(owner_sql):
    columns = set(
        owner_sql.execute(
            "SELECT table_name, column_name FROM information_schema.columns "
            "WHERE table_schema = 'public' AND is_generated = 'NEVER' "
            "AND udt_name <> ALL(%s) AND table_name <> ALL(%s)",
            [HARMLESS_TYPES, list(NEVER_WRITTEN)],
        )
    )
    erasable = {(place.model._meta.db_table, name) for place in PLACES for name in place.blank} | HASHED_BY_THE_SWEEP
    lines = (line.split() for line in FREE.strip().splitlines())
    free = {(table.rstrip(":"), name) for table, *names in lines for name in names}
    assert (columns - erasable - free, free - columns, erasable & free) == (set(), set(), set())
    assert {owner_sql.execute(f"SELECT FROM {table}").rowcount for table in NEVER_WRITTEN} == {0}
