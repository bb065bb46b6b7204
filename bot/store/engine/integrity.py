"""Tells a damaged or failing database from a bug."""

from sqlalchemy import Connection
from sqlalchemy.exc import DatabaseError, OperationalError

RESTORE = "Move it away and run `bot restore`."


def damage(connection: Connection) -> str | None:
    """What is wrong with a SQLite file, which is read whole. A server looks after its own."""
    if connection.dialect.name != "sqlite":
        return None
    try:
        found = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar_one()
    except DatabaseError as error:
        found = error.orig
    return None if found == "ok" else " ".join(str(found).split())


def database_failure(error: Exception) -> str | None:
    """Its cause, as a sentence. None for what may be a bug."""
    if not isinstance(error, DatabaseError):
        return None
    cause = str(error.orig).partition("\n")[0].rstrip(".")
    if getattr(error.orig, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return f"{cause}. {RESTORE}"
    return f"{cause}." if isinstance(error, OperationalError) else None
