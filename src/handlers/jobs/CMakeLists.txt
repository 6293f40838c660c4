penstock_handlers(USES access api catalog cron dispatch services_jobs workspace)
