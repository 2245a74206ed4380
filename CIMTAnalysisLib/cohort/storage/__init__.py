"""What a cohort keeps in its folder: settings, measurements, decisions and drafts."""
