"""Great Expectations suites, and the gate that runs them."""

import os

# Read when Great Expectations is imported, which happens only below this package.
os.environ["GX_ANALYTICS_ENABLED"] = "false"
