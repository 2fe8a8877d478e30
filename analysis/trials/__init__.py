"""Turn tables into filtered, de-duplicated and grouped trials."""
