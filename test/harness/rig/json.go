package rig

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// LostFromJSON lists what was in before and is not in now.
// More fields and items are fine, and "*" stands for any string.
func LostFromJSON(path string, before, now json.RawMessage) (lost []string) {
	var oldFields, fields map[string]json.RawMessage
	var oldItems, items []json.RawMessage
	switch {
	case json.Unmarshal(before, &oldFields) == nil && json.Unmarshal(now, &fields) == nil && fields != nil:
		for _, name := range slices.Sorted(maps.Keys(oldFields)) {
			lost = append(lost, LostFromJSON(path+"."+name, oldFields[name], fields[name])...)
		}
	case json.Unmarshal(before, &oldItems) == nil && json.Unmarshal(now, &items) == nil && items != nil:
		for _, old := range oldItems {
			if !slices.ContainsFunc(items, func(item json.RawMessage) bool { return LostFromJSON("", old, item) == nil }) {
				lost = append(lost, fmt.Sprintf("%s[]: %s", path, old))
			}
		}
	case string(before) == `"*"` && strings.HasPrefix(string(now), `"`):
	case string(before) != string(now):
		lost = append(lost, fmt.Sprintf("%s: %s", path, before))
	}
	return lost
}
