# Baseline: the compact model, blind to its query.
use_query: false
