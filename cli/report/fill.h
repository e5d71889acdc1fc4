#pragma once

#include "cli/report/page.h"
#include "kube/model/resources.h"

// Tiles that are coloured by a node's fullest resource.
namespace berth::report {

// Its label ends with the percentage, and its tooltip with a line for each resource.
Page::Tile FillTile(std::string label, std::string tooltip, const Resources& allocatable,
                    const Resources& requested);
void AddFillKeys(Page& page);

}  // namespace berth::report
