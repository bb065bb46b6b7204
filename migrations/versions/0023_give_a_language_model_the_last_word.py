"""Keep which language model has the last word on a match, and what the bot alone made of it"""

import sqlalchemy as sa
from alembic import op

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    op.add_column("matches", sa.Column("judge", sa.Text()))
    op.add_column("matches", sa.Column("own_views", sa.JSON(none_as_null=True)))
