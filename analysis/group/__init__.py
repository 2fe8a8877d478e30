"""Group statistics: means, tests, the mixed model, ratings and paired comparisons."""
