package snapshot

import "slices"

// maxLayers bounds how many dialogs, one after another, the page under them is remembered for.
const maxLayers = 6

// isUnderLayer reports whether a dialog lies over the line. Its changes are told when that closes.
func (l Line) isUnderLayer() bool { return l.Behind || l.Under }

// Follow carries over what a reader of last knows: the page as it was before a dialog came, and the text
// that has since been covered.
func (v *View) Follow(last *View) {
	if last.Document != v.Document {
		return
	}
	v.beneath = last.beneath
	if at := last.beneathAt(v.Layer); at >= 0 || v.Layer == 0 {
		v.beneath = last.beneath[:max(at, 0)]
	} else if v.Layer != last.Layer || len(last.beneath) == 0 {
		earlier := *last
		earlier.beneath = nil
		v.beneath = append(slices.Clone(last.beneath[:min(len(last.beneath), maxLayers)]), &earlier)
	}
	if !slices.ContainsFunc(v.Lines, func(l Line) bool { return l.Covered }) {
		return
	}
	seen := map[string]bool{}
	for _, line := range last.Lines {
		seen[line.Name] = seen[line.Name] || !line.Covered || line.wasSeen
	}
	for i := range v.Lines {
		v.Lines[i].wasSeen = seen[v.Lines[i].Name]
	}
}

// beneathAt is the index of the earlier view in which layer was on top, if v has come over that.
func (v *View) beneathAt(layer int64) int {
	if layer == v.Layer {
		return -1
	}
	return slices.IndexFunc(v.beneath, func(earlier *View) bool { return earlier.Layer == layer })
}

// linesUnder are the lines to compare a later view with. Once a dialog has closed, those
// under it are taken as the reader last had them.
func (v *View) linesUnder(later *View) []Line {
	at := v.beneathAt(later.Layer)
	if v.Layer == later.Layer || at < 0 && later.Layer != 0 {
		return v.Lines
	}
	earlier := v
	if len(v.beneath) > 0 {
		earlier = v.beneath[max(at, 0)]
	}
	lines := slices.DeleteFunc(slices.Clone(earlier.Lines), func(l Line) bool {
		return l.Behind || at < 0 && !l.Under
	})
	has := map[int64]bool{}
	for _, line := range lines {
		has[line.Key] = true
	}
	for _, line := range v.Lines {
		if !line.isUnderLayer() && !has[line.Key] {
			lines = append(lines, line)
		}
	}
	return lines
}
