"""The notebook face of kd_engine."""
