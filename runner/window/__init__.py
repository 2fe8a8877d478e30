"""The PsychoPy window, keyboard and mouse. Nothing else imports PsychoPy."""
