package rules

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/object"
)

// Mirror is what the annotations of a mirror say.
type Mirror struct {
	// Source is the zero Ref when reflects is malformed.
	Source object.Ref
	// Automatic mirrors belong to the controller. All others are direct.
	Automatic bool
	// Mapping and Templates count for a direct mirror alone.
	Mapping   Mapping
	Templates Templates
	// OwnKeys are the keys that the mirror keeps, though its source does not give them. Nil Names are none.
	OwnKeys KeyFilter
	// BackupOf is empty, unless the object is no mirror but the backup of the mirror of that name.
	BackupOf string
}

// Valid reports whether reflects names an object.
func (m *Mirror) Valid() bool { return !m.Source.IsZero() }

func (p *parser) mirror(ref object.Ref) *Mirror {
	reflects := p.has(annotation.Reflects)
	reflectsSecret := p.has(annotation.ReflectsSecret)
	switch {
	case reflectsSecret && ref.Kind != object.KindConfigMap:
		p.invalid(annotation.ReflectsSecret, "is for a ConfigMap", "on a Secret, write "+annotation.Reflects.Name())
		return &Mirror{}
	case reflectsSecret && reflects:
		p.invalid(annotation.ReflectsSecret, "a mirror can have only one source",
			"remove either this or "+annotation.Reflects.Name())
		return &Mirror{}
	case reflectsSecret:
		return p.mirrorBy(annotation.ReflectsSecret, ref.OtherKind())
	case reflects:
		m := p.mirrorBy(annotation.Reflects, ref)
		m.Automatic = m.Valid() && m.Source != ref && p.markedAutomatic(ref, m.Source)
		return m
	}
	if m := p.markedMirror(ref, ""); m != nil {
		return m
	}

	const noEffect = "has no effect without reflects"
	if p.has(annotation.KeyMapping) {
		p.invalid(annotation.KeyMapping, noEffect, "on a source, write "+annotation.AutoKeyMapping.Name())
	}
	if p.has(annotation.OwnKeys) && !p.has(annotation.ReflectedFrom) {
		p.invalid(annotation.OwnKeys, noEffect, "put it on the mirror")
	}
	return nil
}

// mirrorBy reads the annotation that names the source. base has the mirror's namespace, and the source's kind.
func (p *parser) mirrorBy(key annotation.Key, base object.Ref) *Mirror {
	source, ok := parseReference(p.text(key), base)
	if !ok {
		p.invalid(key, display.Quote(p.text(key))+" names no object", `write "namespace/name"`)
		return &Mirror{}
	}
	m := &Mirror{
		Source:  source,
		Mapping: p.parse(annotation.KeyMapping.Row()).mapping(),
		OwnKeys: p.parse(annotation.OwnKeys.Row()).keyFilter(),
	}
	m.Templates = p.templates(m.Mapping, m.OwnKeys)
	return m
}

func (p *parser) markedAutomatic(mirror, source object.Ref) bool {
	// emberstack's 5.x wrote the source's name where later versions write True.
	mark := p.text(annotation.AutoReflects)
	marked := strings.EqualFold(mark, "true") || mark != "" && mark == p.text(annotation.Reflects)
	// A user who copies a mirror to another name or namespace copies its marks too. Such a copy must not be deleted.
	hasItsName := mirror.Name == source.Name || mirror.Name == p.text(annotation.ReflectedAs) || p.isBackup(mirror)
	inItsNamespace := !p.has(annotation.ReflectedIn) || mirror.Namespace == p.text(annotation.ReflectedIn)
	return marked && hasItsName && inItsNamespace
}

// BackupName is the name of a mirror's backup.
func BackupName(mirror string) string {
	const readable = 200 // A name may have 253 characters.
	sum := sha256.Sum256([]byte(mirror))
	return fmt.Sprintf("%s-backup-%x", strings.TrimRight(mirror[:min(len(mirror), readable)], ".-"), sum[:4])
}

func (p *parser) isBackup(ref object.Ref) bool {
	return p.has(annotation.BackupOf) && ref.Name == BackupName(p.text(annotation.BackupOf))
}

// Origin is the value of reflected-from: kind/namespace/name, and @hub for a source in another cluster.
func Origin(source object.Ref, hub string) string {
	origin := source.Kind.Singular() + "/" + source.Path()
	if hub != "" {
		origin += "@" + hub
	}
	return origin
}

// markedMirror returns the automatic mirror that reflected-from describes, or nil.
// The mark must name the hub, which is "" for a source in the mirror's own cluster.
func (p *parser) markedMirror(ref object.Ref, hub string) *Mirror {
	origin, cluster, _ := strings.Cut(p.text(annotation.ReflectedFrom), "@")
	kind, reference, _ := strings.Cut(origin, "/")
	base := object.Ref{Kind: ref.Kind, Name: ref.Name}
	if ref.Kind == object.KindConfigMap && kind == object.KindSecret.Singular() {
		base.Kind = object.KindSecret
	}
	source, ok := parseReference(reference, base)
	if !ok || cluster != hub || kind != source.Kind.Singular() {
		return nil
	}
	switch {
	case !p.markedAutomatic(ref, source):
		return nil
	case p.isBackup(ref):
		return &Mirror{Source: source, Automatic: true, BackupOf: p.text(annotation.BackupOf)}
	case hub == "" && source.Kind == ref.Kind:
		return nil // Within one cluster and one kind, the controller writes reflects instead.
	default:
		return &Mirror{Source: source, Automatic: true, OwnKeys: p.parse(annotation.OwnKeys.Row()).keyFilter()}
	}
}

// parseReference reads "namespace/name", or a name in base's namespace.
func parseReference(text string, base object.Ref) (_ object.Ref, ok bool) {
	ref := base.At(base.Namespace, text)
	if namespace, name, found := strings.Cut(text, "/"); found {
		ref = base.At(strings.TrimSpace(namespace), strings.TrimSpace(name))
	}
	return ref, validation.IsDNS1123Label(ref.Namespace) == nil && validation.IsDNS1123Subdomain(ref.Name) == nil
}
