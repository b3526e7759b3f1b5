"""Prefect tasks: thin wrappers with no arithmetic."""

import os

# Prefect reads these when it is imported, and so does every server or run that we start.
os.environ["DO_NOT_TRACK"] = "1"
os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"
os.environ["PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY"] = "false"
