from sqlalchemy import Connection
from sqlalchemy.exc import DatabaseError


def damage(connection: Connection) -> str | None:
    """What is wrong with a SQLite file, which is read whole. A server looks after its own."""
    if connection.dialect.name != "sqlite":
        return None
    try:
        found = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar_one()
    except DatabaseError as error:
        found = error.orig
    return None if found == "ok" else " ".join(str(found).split())
