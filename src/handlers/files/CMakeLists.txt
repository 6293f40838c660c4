penstock_handlers(USES api base columnar dispatch services_files workspace)
