"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _create(name: str, *indexes: str, **columns: Any) -> None:
    op.create_table(
        name,
        sa.Column("machine", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("revised_ns", sa.BigInteger, nullable=False),
        *(sa.Column(column, kind) for column, kind in columns.items()),
        sa.Column("entry", sa.LargeBinary, nullable=False),
    )
    for index in indexes:
        op.create_index(f"{name}_by_{index.split()[0]}", name, index.split())


def upgrade() -> None:
    text, number = sa.Text, sa.BigInteger
    by_time = ("revised_ns", "time_ns", "machine time_ns")
    work = {"time_ns": number, "part": text, "operation": text, "tool": text}
    _create("cuts", *by_time, "part time_ns", **work, status=text, vb_mm=sa.Double)
    _create("alarms", *by_time, "part time_ns", **work, kind=text, state=text)
    _create("actions", *by_time, "subject", time_ns=number, kind=text, subject=text, user_name=text)
    _create("labels", is_set=sa.Boolean)
    _create("facts", "written_ns", written_ns=number, writer=text)
    _create("recordings", of_alarm=sa.Boolean, size=number)
    revisions = op.create_table(
        "revisions",
        sa.Column("revision", text, primary_key=True),
        sa.Column("works_with", text, nullable=False),
    )
    op.bulk_insert(revisions, [{"revision": revision, "works_with": revision}])
