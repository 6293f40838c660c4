penstock_handlers(USES access api base dispatch results services_lineage services_relations
  workspace)
