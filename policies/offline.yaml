# No host file, no network, default limits. A skill without a policy gets this, unless `default_policy` names another.
format: 1
