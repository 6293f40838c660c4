penstock_handlers(USES access api base dispatch services_auth)
