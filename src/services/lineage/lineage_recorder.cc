#include "services/lineage/lineage_recorder.h"

#include "base/format.h"
#include "base/text.h"
#include "catalog/relations.h"
#include "services/lineage/file_stamp.h"
#include "workspace/paths.h"

namespace penstock {
namespace {

// Returns true if `effect` defines a view or a macro, whose inputs are read only when it is used.
bool IsLazyDefinition(const engine::Effect& effect) {
  return effect.action != "drop" && (effect.kind == "view" || effect.kind == "macro");
}

}  // namespace

void LineageRecorder::AddGap(std::string gap) {
  if (!ContainsString(lineage_.gaps, gap)) lineage_.gaps.push_back(std::move(gap));
}

void LineageRecorder::AddFile(const std::string& path) {
  const auto relative = MakeWorkspaceRelative(workspace_, path);
  const auto directory = OpenWorkspace(workspace_);
  if (!relative || !directory) return AddGap(Format("{} is not a file of the workspace.", path));
  if (!recorded_inputs_.emplace("file", *relative).second) return;
  lineage_.inputs.push_back({"file", *relative, ComputeFileStamp(*directory, *relative)});
}

// Ignores an unknown `name`: it is a DuckDB built-in, or belongs to an attached database whose file
// is already an input.
Result<> LineageRecorder::AddName(const std::string& name, bool is_macro,
                                  const RunIdsByRelation& run_ids_by_view) {
  const Key key = {ToLower(name), is_macro};
  if (!visited_names_.insert(key).second) return {};
  if (const auto created = created_objects_.find(key); created != created_objects_.end()) {
    return IsLazyDefinition(created->second.effect) ? AddReads(created->second, run_ids_by_view)
                                                    : Result<>();
  }
  const auto object = TRY(FindUserObject(catalog_, workspace_.id, name, is_macro));
  if (object && object->kind == "table") {
    if (recorded_inputs_.emplace("table", key.first).second) {
      lineage_.inputs.push_back({"table", object->name, object->run_id});
    }
  } else if (object) {
    const auto definition = ParseJson(object->definition);
    if (definition) return AddReads(engine::Trace::FromJson(*definition), run_ids_by_view);
    AddGap(Format("The inputs of the {} {} were not recorded.", object->kind, object->name));
  } else if (const auto run = run_ids_by_view.find(key.first);
             run != run_ids_by_view.end() && !is_macro) {
    if (!recorded_inputs_.emplace("relation", key.first).second) return {};
    lineage_.inputs.push_back({"relation", key.first, run->second});
    return MarkRelationUsed(catalog_, workspace_.id, name);
  }
  return {};
}

Result<> LineageRecorder::AddReads(const engine::Trace& trace,
                                   const RunIdsByRelation& run_ids_by_view) {
  for (const std::string& name : trace.tables) TRY(AddName(name, false, run_ids_by_view));
  for (const std::string& name : trace.calls) TRY(AddName(name, true, run_ids_by_view));
  for (const std::string& path : trace.files) AddFile(path);
  for (const std::string& gap : trace.gaps) AddGap(gap);
  return {};
}

void LineageRecorder::RollBack() {
  if (transaction_snapshot_)
    std::tie(created_objects_, modified_tables_) = *std::move(transaction_snapshot_);
  transaction_snapshot_.reset();
}

void LineageRecorder::ApplyEffect(const engine::Trace& trace) {
  const engine::Effect& effect = trace.effect;
  const Key key = {ToLower(effect.name), effect.kind == "macro"};
  if (effect.action == "begin") {
    transaction_snapshot_.emplace(created_objects_, modified_tables_);
  } else if (effect.action == "commit") {
    transaction_snapshot_.reset();
  } else if (effect.action == "rollback") {
    RollBack();
  } else if (effect.action == "create") {
    created_objects_[key] = trace;
  } else if (effect.action == "drop") {
    created_objects_.erase(key);
  } else if (effect.action == "change" && effect.kind == "table" &&
             !created_objects_.contains(key)) {
    modified_tables_.insert(effect.name);
    AddGap(
        Format("It modifies the table {} without recreating it, so running it again would "
               "repeat the change.",
               effect.name));
  }
}

void LineageRecorder::ObserveStatement(const engine::Trace& trace,
                                       const RunIdsByRelation& run_ids_by_view) {
  if (current_trace_) ApplyEffect(*current_trace_);
  current_trace_ = trace;
  visited_names_.clear();
  if (IsLazyDefinition(trace.effect)) return;
  if (const auto result = AddReads(trace, run_ids_by_view); !result) AddGap(result.error().message);
}

Result<Lineage> LineageRecorder::Finish(bool succeeded, const std::string& run_id) {
  if (current_trace_ && succeeded) ApplyEffect(*current_trace_);
  RollBack();
  if (TRY(IsUserObjectLimitReached(catalog_, workspace_.id))) {
    AddGap(
        "The workspace's tables, views and macros exceed the size limit of their records, so "
        "some may be untraced.");
  }
  for (const std::string& name : modified_tables_) {
    TRY(SaveUserObject(catalog_, workspace_.id, {.name = name, .kind = "table"}));
  }
  for (const auto& [key, trace] : created_objects_) {
    const engine::Effect& effect = trace.effect;
    if (effect.is_temporary) continue;
    TRY(SaveUserObject(
        catalog_, workspace_.id,
        {.name = effect.name,
         .kind = effect.kind,
         .run_id = run_id,
         .definition = IsLazyDefinition(effect) ? SerializeJson(trace.ToJson()) : ""}));
  }
  return std::move(lineage_);
}

}  // namespace penstock
