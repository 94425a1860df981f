// A fleet's sweeps and workers, for people and for programs.
#pragma once

#include "common/json.h"
#include "common/requests.h"

namespace ksweep {

Json status_json(const Progress& progress);
Json status_json(const WorkerStatus& worker);

template <class Status>
Json status_json(const std::vector<Status>& all) {
  Json rows = Json::array();
  for (const Status& one : all) rows.push_back(status_json(one));
  return rows;
}

std::string status_text(const std::vector<Progress>& sweeps);
std::string status_text(const Workers& listed);

std::string state_of(const WorkerStatus& worker);

// By name.
Workers in_order(Workers listed);

}  // namespace ksweep
