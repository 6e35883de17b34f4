"""A migration that a later release might bring."""

MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "0002", "0001"


def upgrade():
    op.add_column("cuts", sa.Column("shift", sa.Text))
    op.execute("INSERT INTO revisions VALUES ('0002', '{works_with}')")
"""


def add_migration(migrations, works_with):
    (migrations / "versions/0002_shift.py").write_text(MIGRATION.format(works_with=works_with))
