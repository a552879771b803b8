from django.db import migrations

TENANT = "NULLIF(current_setting('memgov.tenant', true), '')::bigint"
ORIGINS = (
    "(jsonb_path_query_array(changes, '$[*].derived_from[*]') || jsonb_path_query_array(changes, '$[*].corrects'))"
)
SERVED = "(jsonb_path_query_array(results, '$[*].*.served[*].entry') || jsonb_path_query_array(results, '$[*].case'))"
INDEXES = {
    "version_derived": "store_historicalentry USING gin (derived_from) WHERE derived_from <> '{}'",
    "version_correcting": "store_historicalentry (corrects) WHERE corrects IS NOT NULL",
    "version_of_card": "store_historicalentry (card_id) WHERE card_id IS NOT NULL",
    "vector_recent": "store_vector (scope_id, created_at)",
    "sighting_sessions": "store_sighting USING gin (sessions)",
    "revision_entries": "corrections_revision USING gin (entries)",
    "revision_origins": f"corrections_revision USING gin ({ORIGINS})",
    "replay_served": f"corrections_replay USING gin ({SERVED}) WHERE answers <> '{{}}'",
    "correction_named": "corrections_correction USING gin ((subjects || quoted))",
    "correction_session": "corrections_correction (session_id) WHERE session_id IS NOT NULL",
    "decision_absorbed": "corrections_decision (absorbed) WHERE absorbed IS NOT NULL",
    "feedback_subjects": "corrections_feedback USING gin (subjects) WHERE comment <> ''",
    "feedback_user": "corrections_feedback (user_id) WHERE comment <> ''",
    "feedback_reader": "corrections_feedback (reader_id) WHERE comment <> ''",
    "manifest_subject": "gateway_manifest (subject) WHERE subject <> ''",
    "question_user": "gateway_manifest (user_id) WHERE question <> ''",
    "question_reader": "gateway_manifest (reader_id) WHERE question <> ''",
    "reply_ids": "api_keptreply USING gin (ids)",
}
LOOKUPS = {
    "derived entries": (
        "id",
        "store_historicalentry",
        "(derived_from <> '{}' AND derived_from && wanted::varchar[]) OR corrects = ANY(wanted::varchar[])",
    ),
    "cards that change": ("card_id", "corrections_revision", "entries && wanted"),
    "cards that derive": ("card_id", "corrections_revision", f"{ORIGINS} ?| wanted::text[]"),
    "corrections": ("id", "corrections_correction", "(subjects || quoted) && wanted"),
    "feedback": ("id", "corrections_feedback", "comment <> '' AND subjects && wanted"),
    "replays": ("id", "corrections_replay", f"answers <> '{{}}' AND {SERVED} ?| wanted::text[]"),
    "sightings": ("id", "store_sighting", "sessions && wanted"),
    "replies": ("id", "api_keptreply", "ids && wanted"),
}
# OFFSET 0 keeps the test of the tenant apart, or the planner might read all of its rows by that.
CASES = " ".join(
    f"WHEN '{name}' THEN RETURN QUERY SELECT found.id FROM "
    f"(SELECT {column} AS id, tenant_id FROM {table} WHERE {condition} OFFSET 0) found WHERE tenant_id = {TENANT};"
    for name, (column, table, condition) in LOOKUPS.items()
)
FUNCTION = f"""
    CREATE FUNCTION rows_naming(lookup text, wanted uuid[]) RETURNS SETOF uuid
    LANGUAGE plpgsql STABLE SECURITY DEFINER SET enable_seqscan = off AS $$ BEGIN CASE lookup {CASES} END CASE; END $$
"""
# With temporary tables last, a caller cannot put one of its own in the place of a real one.
PATH = """
    DO $$ BEGIN
        EXECUTE format('ALTER FUNCTION rows_naming SET search_path = %I, pg_temp', current_schema());
    END $$
"""


class Migration(migrations.Migration):
    dependencies = [
        ("privacy", "0001_initial"),
        ("api", "0002_privacy"),
        ("corrections", "0008_outcomes"),
        ("gateway", "0003_outcomes"),
        ("store", "0010_search_index"),
    ]

    operations = [
        migrations.RunSQL([*(f"CREATE INDEX {name} ON {on}" for name, on in INDEXES.items()), FUNCTION, PATH])
    ]
