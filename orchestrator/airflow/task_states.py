"""Asks Airflow for the state that a task is in now."""

from __future__ import annotations

import asyncio
from typing import Any

from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance


async def is_in_state(ti: Any, state: str) -> bool:
    """Tell whether a task instance is in the state. One that has been deleted is in none."""
    count = await asyncio.to_thread(
        RuntimeTaskInstance.get_ti_count,
        dag_id=ti.dag_id,
        task_ids=[ti.task_id],
        run_ids=[ti.run_id],
        map_index=ti.map_index,
        states=[state],
    )
    return bool(count)
