"""Whether a model may still be called, as the database says at this moment."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from django.db import Error, connection

from modelconfigs.models import ModelConfig

# Django allows no query on an event loop. One thread means one connection for the process.
_READER = ThreadPoolExecutor(1, "model-permission")


class Rights(NamedTuple):
    enabled: bool
    sees_personal_data: bool


class Permission:
    def __init__(self, config: ModelConfig) -> None:
        self._pk = config.pk
        self._rights = Rights(True, config.sees_personal_data)
        self._reading = asyncio.Lock()
        self._begun = self._done = 0

    async def current(self) -> Rights:
        """Calls that ask together share one query, which starts after they asked."""
        asked_after = self._begun
        async with self._reading:
            if self._pk is not None and self._done <= asked_after:
                self._begun += 1
                self._rights = await asyncio.wrap_future(_READER.submit(self._read))
                self._done = self._begun
        return self._rights

    def _read(self) -> Rights:
        # Raw, since this runs before every call, and the ORM would take ten times as long.
        query = (
            f"SELECT enabled, sees_personal_data FROM {ModelConfig._meta.db_table} WHERE id = %s"
        )
        for _attempt in range(2):  # The first may find that the connection has gone stale.
            try:
                with connection.cursor() as cursor:
                    cursor.execute(query, [self._pk])
                    return Rights(*map(bool, cursor.fetchone() or (False, False)))
            except Error:
                connection.close()
        return self._rights  # While the database is down, nobody can change them.
