"""Where mail and uploads meet the gateway: a milter, ICAP, and HTTP."""
