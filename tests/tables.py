def tables_with(marker, sql):
    """How many rows hold it, in each table of the database."""
    tables = [name for (name,) in sql.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
    counts = {t: sql.execute(f"SELECT FROM {t} t WHERE t::text ILIKE %s", [f"%{marker}%"]).rowcount for t in tables}
    return {table: count for table, count in counts.items() if count}
