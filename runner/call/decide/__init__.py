"""Makes the Plan: what a call runs, and with which rights. Nothing is installed or started here."""
