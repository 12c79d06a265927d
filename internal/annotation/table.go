// Package annotation has the table of Reflector's annotations.
//
// A row of the table is all that a new annotation needs in order to be parsed, to be
// recognised when it is misspelt, and to be looked for in the docs and in the chart.
package annotation

// Annotations that users put on a source.
var (
	Allowed           = define("reflection-allowed", Row{On: Source, Syntax: Boolean})
	AllowedNamespaces = define("reflection-allowed-namespaces", Row{On: Source, Syntax: NamespaceList, Restricts: true})

	AllowedSelector = define("reflection-allowed-namespaces-selector", Row{
		On: Source, Syntax: Selector, Restricts: true,
	})

	AutoEnabled    = define("reflection-auto-enabled", Row{On: Source, Syntax: Boolean, Needs: []Key{Allowed}})
	AutoNamespaces = define("reflection-auto-namespaces", Row{On: Source, Syntax: NamespaceList, Restricts: true})
	AutoSelector   = define("reflection-auto-namespaces-selector", Row{On: Source, Syntax: Selector, Restricts: true})

	ExcludedNamespaces = define("reflection-excluded-namespaces", Row{
		On: Source, Syntax: NamespaceList, Restricts: true, Strict: true,
	})

	Keys           = define("reflection-keys", Row{On: Source, Syntax: KeyFilter, Restricts: true, Shapes: true})
	AutoKeyMapping = define("reflection-auto-key-mapping", Row{On: Source, Syntax: Mapping, Shapes: true})
	NameOverride   = define("reflection-name-override", Row{On: Source, Syntax: ObjectName, Shapes: true})

	CopyLabels     = define("reflection-labels", Row{On: Source, Syntax: Boolean, Shapes: true})
	IncludedLabels = define("reflection-labels-included", Row{
		On: Source, Syntax: PatternList, Restricts: true, Strict: true, Needs: []Key{CopyLabels},
	})

	CopyAnnotations     = define("reflection-annotations", Row{On: Source, Syntax: Boolean, Shapes: true})
	IncludedAnnotations = define("reflection-annotations-included", Row{
		On: Source, Syntax: PatternList, Restricts: true, Strict: true, Needs: []Key{CopyAnnotations},
	})

	KeepOnDelete = define("reflection-keep-on-delete", Row{On: Source, Syntax: Boolean})
	SkipChecks   = define("reflection-skip-checks", Row{On: Source, Syntax: Boolean, Shapes: true})

	ConfigMapKeys = define("reflection-configmap-keys", Row{
		On: Source, Syntax: KeyFilter, SecretOnly: true, Shapes: true,
	})
	AutoConfigMap = define("reflection-auto-configmap", Row{
		On: Source, Syntax: ConfigMapName, SecretOnly: true, Needs: []Key{Allowed},
	})

	ServiceAccounts = define("reflection-service-accounts", Row{On: Source, Syntax: PatternList, Shapes: true})

	Clusters = define("reflection-clusters", Row{
		On: Source, Syntax: ClusterList, Needs: []Key{AutoEnabled, AutoConfigMap},
	})

	Waves    = define("reflection-waves", Row{On: Source, Syntax: SelectorList, HoldsUpdates: true})
	WaveWait = define("reflection-wave-wait", Row{On: Source, Syntax: Duration, HoldsUpdates: true, Needs: []Key{Waves}})
	Paused   = define("reflection-paused", Row{On: Source, Syntax: Boolean, HoldsUpdates: true})
)

// Template stands for every reflection-template.KEY. On a mirror it is the mirror's own, and else a source's.
var Template = define(templateName+".KEY", Row{On: SourceOrMirror, Syntax: TemplateText, HoldsUpdates: true})

// Annotations that users put on a mirror, or on a Namespace.
var (
	Reflects       = define("reflects", Row{On: Mirror, Syntax: Reference})
	ReflectsSecret = define("reflects-secret", Row{On: Mirror, Syntax: Reference})
	KeyMapping     = define("reflection-key-mapping", Row{On: Mirror, Syntax: Mapping})
	OwnKeys        = define("reflection-own-keys", Row{On: Mirror, Syntax: OwnKeyList})

	AutoDisabled = define("reflection-auto-disabled", Row{On: Namespace, Syntax: Boolean})
)

// Marks, which the controller writes on a mirror.
var (
	AutoReflects         = define("auto-reflects", Row{On: Mark})
	ReflectedVersion     = define("reflected-version", Row{On: Mark})
	ReflectedAt          = define("reflected-at", Row{On: Mark})
	ReflectedAs          = define("reflected-as", Row{On: Mark})
	ReflectedLabels      = define("reflected-labels", Row{On: Mark})
	ReflectedAnnotations = define("reflected-annotations", Row{On: Mark})
	ReflectedKeep        = define("reflected-keep", Row{On: Mark})
	// ReflectedUID is the source's UID, on a mirror that has ReflectedKeep.
	ReflectedUID = define("reflected-uid", Row{On: Mark})
	// ReflectedIn is the namespace of an automatic mirror, by which a copy of the mirror can be told from it.
	ReflectedIn = define("reflected-in", Row{On: Mark})
	// ReflectedData lists the keys that the controller has written to a direct mirror.
	ReflectedData = define("reflected-data", Row{On: Mark})
	// ReflectedDataAt is the time of the last change of the mirror's data.
	ReflectedDataAt = define("reflected-data-at", Row{On: Mark})
	// ReflectedOrigin is the source at the start of the chain that has filled a direct mirror.
	ReflectedOrigin = define("reflected-origin", Row{On: Mark})
	// ReflectedVia is the source that has filled a direct mirror, if that is not the origin.
	ReflectedVia = define("reflected-via", Row{On: Mark})
	// ReflectedInputs lists the keys from which a direct mirror's templates have made others.
	ReflectedInputs = define("reflected-inputs", Row{On: Mark})
	// DeleteAt is the deadline of a held mirror. DeleteMany is set if the deadline is that of --mass-delete-grace.
	DeleteAt   = define("reflected-delete-at", Row{On: Mark})
	DeleteMany = define("reflected-delete-many", Row{On: Mark})
	// ReflectedWait has the times of an update that waves or a pause hold, as JSON.
	ReflectedWait = define("reflected-wait", Row{On: Mark})
	// ReflectedMapping is the mapping by which a mirror was filled, if its source has waves or a pause.
	ReflectedMapping = define("reflected-mapping", Row{On: Mark})
	// These are on the backup of a mirror that is being replaced. BackupHeld is the type of a mirror that is held.
	BackupOf       = define("reflected-backup-of", Row{On: Mark})
	BackupMetadata = define("reflected-backup-metadata", Row{On: Mark})
	BackupHeld     = define("reflected-backup-held", Row{On: Mark})
	// ReflectedFrom takes the place of Reflects where other controllers would look for the source in vain.
	ReflectedFrom = define("reflected-from", Row{On: Mark})
	// ReflectedPullSecrets is on a ServiceAccount.
	ReflectedPullSecrets = define("reflected-pull-secrets", Row{On: Mark})
)

// Row describes one annotation.
type Row struct {
	Key    Key
	On     Role
	Syntax Syntax
	// Restricts is set if a source shares more without the annotation. Even a distant misspelling then freezes
	// the mirrors that the annotation would decide about.
	Restricts bool
	// HoldsUpdates is set if a mistake in the annotation, or in its name, keeps new values from the mirrors.
	HoldsUpdates bool
	// Strict is set for a list in which a suspicious entry does not even match what it says.
	Strict bool
	// Needs lists annotations of which one must be present for this one to have any effect.
	Needs []Key
	// SecretOnly is set if the annotation has no effect on a ConfigMap.
	SecretOnly bool
	// Shapes is set if the annotation changes what a mirror looks like, which "reflector explain" points out.
	Shapes bool
}

// Role is the sort of object that carries an annotation.
type Role uint8

// The roles. Mark is for the annotations that only the controller writes.
const (
	Source Role = iota + 1
	Mirror
	SourceOrMirror
	Namespace
	Mark
)

// IsForSources reports whether a source may carry the annotation.
func (r Row) IsForSources() bool { return r.On == Source || r.On == SourceOrMirror }

// Syntax is how a value is written. The package rules has a parser for each.
type Syntax uint8

// The syntaxes. A mark has none.
const (
	// Boolean is true or false.
	Boolean Syntax = iota + 1
	// ObjectName is a valid name. ConfigMapName is the same, but refuses "true" and "false".
	ObjectName
	ConfigMapName
	// Reference is "namespace/name".
	Reference
	// ClusterList is names of kubeconfig contexts.
	ClusterList
	// PatternList is regular expressions. NamespaceList is the same, and suspects what no namespace is called.
	PatternList
	NamespaceList
	// Selector is a label selector. SelectorList is several, with semicolons between.
	Selector
	SelectorList
	// Duration is as in "30m".
	Duration
	// KeyFilter is keys of the data, and must not be blank. OwnKeyList may be blank, and has a lower limit.
	KeyFilter
	OwnKeyList
	// Mapping is pairs of keys, as "from:to".
	Mapping
	// TemplateText is text with placeholders, as in "$(password | url)".
	TemplateText
)

// Table has every annotation.
var Table []Row

func define(name string, row Row) Key {
	row.Key = Key(Prefix + name)
	Table = append(Table, row)
	return row.Key
}
