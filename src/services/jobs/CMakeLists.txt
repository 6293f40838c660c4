penstock_layer(services_jobs USES access api base catalog cron cryptography dispatch sandbox
  secrets workspace)
