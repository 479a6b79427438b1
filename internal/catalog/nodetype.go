package catalog

import (
	"math"
	"slices"

	"patchbay/internal/jsontree"
)

// Type is a node type in all its versions.
type Type struct {
	Name           string    // in full, such as n8n-nodes-base.slack
	VariantOf      string    // for a Tool or HitlTool variant, the type that n8n derives it from
	Versions       []float64 // ascending
	DefaultVersion float64   // what the editor gives a new node
	Versioned      bool      // n8n refuses an unlisted version; otherwise it accepts any
	Descriptions   []*Description
}

// Description is what some versions of a type share.
type Description struct {
	Type         *Type
	Versions     []float64
	Label        string
	DefaultName  string // what the editor calls a new node
	Text         string // n8n's description; only in a synced catalog
	Groups       []string
	Categories   []string
	Aliases      []string
	Hidden       bool // deprecated or internal: the editor no longer offers it
	Polling      bool
	UsableAsTool bool // a type with this name and "Tool" exists
	MaxNodes     int  // how many a workflow may hold; 0 for any number
	Properties   []*Property
	Credentials  []CredentialUse
	Webhooks     []Webhook

	inputs, outputs []Port // nil where they depend on parameters
	features        []feature
}

// CredentialUse is a credential type that a node can take.
type CredentialUse struct {
	Name     string
	Required bool
	Display  Display
}

// Webhook is a URL that a node listens on. A node whose type has any needs a webhookId.
type Webhook struct {
	Name     string
	Method   string // empty where a parameter decides
	Path     string // empty where a parameter decides
	FullPath bool   // the URL leaves the webhookId out
	Resumes  bool   // it continues a waiting run and starts none
}

// IsTrigger reports whether n8n groups the node with those that start workflows.
func (d *Description) IsTrigger() bool { return slices.Contains(d.Groups, "trigger") }

// Default returns the description of the default version.
func (t *Type) Default() *Description { return t.At(t.DefaultVersion) }

// Lists reports whether version is one of Versions.
func (t *Type) Lists(version float64) bool { return slices.Contains(t.Versions, version) }

// Accepts reports whether n8n can load a node of that version; 0 stands for none.
func (t *Type) Accepts(version float64) bool { return !t.Versioned || version == 0 || t.Lists(version) }

// NearestVersion returns the listed version that is closest to version.
func (t *Type) NearestVersion(version float64) float64 {
	nearest := t.Versions[0]
	for _, listed := range t.Versions {
		if math.Abs(listed-version) < math.Abs(nearest-version) {
			nearest = listed
		}
	}
	return nearest
}

// At returns the description of a version: for 0 that of the default, and for
// an unlisted one that of the nearest.
func (t *Type) At(version float64) *Description {
	if version == 0 {
		version = t.DefaultVersion
	}
	version = t.NearestVersion(version)
	i := slices.IndexFunc(t.Descriptions, func(d *Description) bool { return slices.Contains(d.Versions, version) })
	return t.Descriptions[i]
}

func decodeType(data []byte) (*Type, error) {
	entry, err := jsontree.Parse(data)
	if err != nil {
		return nil, err
	}
	return readType(entry), nil
}

func readType(entry *jsontree.Value) *Type {
	t := &Type{VariantOf: entry.Get("variantOf").Str(), Versioned: entry.Get("versioned").Bool()}
	for _, v := range entry.Get("descriptions").Items() {
		d := readDescription(v)
		d.Type = t
		t.Name = v.Get("name").Str()
		t.DefaultVersion = max(t.DefaultVersion, v.Get("defaultVersion").Float())
		t.Versions = append(t.Versions, d.Versions...)
		t.Descriptions = append(t.Descriptions, d)
	}
	if len(t.Versions) == 0 {
		return nil
	}
	slices.Sort(t.Versions)
	t.Versions = slices.Compact(t.Versions)
	if !t.Lists(t.DefaultVersion) {
		t.DefaultVersion = slices.Max(t.Versions)
	}
	return t
}

func readDescription(v *jsontree.Value) *Description {
	return &Description{
		Versions:     readVersions(v),
		Label:        v.Get("displayName").Str(),
		DefaultName:  v.Get("defaultName").Str(),
		Text:         v.Get("description").Str(),
		Groups:       readStrings(v.Get("group")),
		Categories:   readStrings(v.Get("categories")),
		Aliases:      readStrings(v.Get("aliases")),
		Hidden:       v.Get("hidden").Bool(),
		Polling:      v.Get("polling").Bool(),
		UsableAsTool: v.Get("usableAsTool").Bool(),
		MaxNodes:     v.Get("maxNodes").Int(),
		Properties:   readProperties(v.Get("properties")),
		Credentials:  mapEach(v.Get("credentials").Items(), readCredentialUse),
		Webhooks:     mapEach(v.Get("webhooks").Items(), readWebhook),
		inputs:       readPorts(v.Get("inputs"), v.Get("inputNames")),
		outputs:      readPorts(v.Get("outputs"), v.Get("outputNames")),
		features:     readFeatures(v.Get("features")),
	}
}

func readVersions(description *jsontree.Value) []float64 {
	versions := mapEach(AsList(description.Get("version")), (*jsontree.Value).Float)
	return slices.DeleteFunc(versions, func(version float64) bool { return version <= 0 })
}

func readCredentialUse(v *jsontree.Value) CredentialUse {
	return CredentialUse{v.Get("name").Str(), v.Get("required").Bool(), readDisplay(v.Get("displayOptions"))}
}

func readWebhook(v *jsontree.Value) Webhook {
	return Webhook{
		Name:     v.Get("name").Str(),
		Method:   v.Get("httpMethod").Str(),
		Path:     v.Get("path").Str(),
		FullPath: v.Get("isFullPath").Bool(),
		Resumes:  v.Get("restartWebhook").Bool(),
	}
}
