"""Commands that run no session: preview, replay, doctor, measure, rebuild and rename."""
