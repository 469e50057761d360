package telemetry

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"maps"
	"net/textproto"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"golang.org/x/net/http/httpguts"
)

// settings say where spans go and which are kept. The SDK would read the same variables,
// but it passes over a wrong one, and quotes its value in the log.
type settings struct {
	endpoint       *url.URL
	headers        map[string]string
	encoding       otlptracehttp.Encoding
	gzip           bool
	tls            *tls.Config
	timeout, delay time.Duration
	resource       *resource.Resource
	sampler        sdktrace.Sampler
}

// environment reads variables and remembers the first that is wrong. It never quotes a value, which may be a key.
type environment struct {
	get func(string) string
	err error
}

func (e *environment) refuse(name, fault string) { e.err = cmp.Or(e.err, badSetting(name, fault)) }

// otlp is the name of the exporter's variable that applies: that for traces, if it is set.
func (e *environment) otlp(suffix string) string {
	if name := "OTEL_EXPORTER_OTLP_TRACES_" + suffix; e.get(name) != "" {
		return name
	}
	return "OTEL_EXPORTER_OTLP_" + suffix
}

// oneOf gives the first choice for a variable that is not set.
func (e *environment) oneOf(name string, choices ...string) string {
	value := cmp.Or(strings.ToLower(e.get(name)), choices[0])
	if !slices.Contains(choices, value) {
		e.refuse(name, "must be one of "+strings.Join(choices, ", "))
	}
	return value
}

func (e *environment) milliseconds(name, usual string) time.Duration {
	n, err := strconv.ParseInt(cmp.Or(e.get(name), usual), 10, 32)
	if err != nil || n < 1 {
		e.refuse(name, "must be a number of milliseconds")
	}
	return time.Duration(n) * time.Millisecond
}

func (e *environment) pairs(name string) map[string]string {
	pairs := map[string]string{}
	for pair := range strings.SplitSeq(e.get(name), ",") {
		key, value, ok := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(value))
		key = strings.TrimSpace(key)
		if ok && key != "" && err == nil {
			pairs[key] = value
		} else if ok || key != "" {
			e.refuse(name, "must be written as key=value,key=value")
		}
	}
	return pairs
}

// readSettings returns nil if no spans are wanted.
func readSettings(getenv func(string) string, version string) (*settings, error) {
	e := &environment{get: func(name string) string { return strings.TrimSpace(getenv(name)) }}
	endpoint := e.otlp("ENDPOINT")
	if e.get(endpoint)+e.get("OTEL_TRACES_EXPORTER") == "" || strings.EqualFold(e.get("OTEL_SDK_DISABLED"), "true") ||
		e.oneOf("OTEL_TRACES_EXPORTER", "otlp", "none") != "otlp" {
		return nil, e.err
	}
	s := &settings{
		endpoint: e.endpoint(endpoint),
		headers:  e.headers(version),
		encoding: otlptracehttp.EncodingProtobuf,
		gzip:     e.oneOf(e.otlp("COMPRESSION"), "none", "gzip") == "gzip",
		timeout:  e.milliseconds(e.otlp("TIMEOUT"), "10000"),
		delay:    e.milliseconds("OTEL_BSP_SCHEDULE_DELAY", "5000"),
		tls:      e.tlsConfig(),
		resource: e.resource(version),
		sampler:  e.sampler(),
	}
	if e.oneOf(e.otlp("PROTOCOL"), "http/protobuf", "http/json") == "http/json" {
		s.encoding = otlptracehttp.EncodingJSON
	}
	return s, e.err
}

func (e *environment) endpoint(name string) *url.URL {
	u, err := url.Parse(cmp.Or(e.get(name), "http://localhost:4318"))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		e.refuse(name, "must be a URL such as http://localhost:4318")
		return nil
	}
	if strings.Contains(name, "TRACES") {
		return u
	}
	u.Path = cmp.Or(u.Path, "/")
	return u.JoinPath("v1/traces")
}

func (e *environment) headers(version string) map[string]string {
	headers := map[string]string{"User-Agent": "belay/" + version}
	for name, value := range e.pairs(e.otlp("HEADERS")) {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			e.refuse(e.otlp("HEADERS"), "holds what no HTTP header can")
		}
		headers[textproto.CanonicalMIMEHeaderKey(name)] = value
	}
	return headers
}

func (e *environment) sampler() sdktrace.Sampler {
	name := e.oneOf("OTEL_TRACES_SAMPLER", "parentbased_always_on", "parentbased_always_off",
		"parentbased_traceidratio", "always_on", "always_off", "traceidratio")
	name, followsParent := strings.CutPrefix(name, "parentbased_")
	sampler := sdktrace.AlwaysSample()
	switch name {
	case "always_off":
		sampler = sdktrace.NeverSample()
	case "traceidratio":
		ratio, err := strconv.ParseFloat(cmp.Or(e.get("OTEL_TRACES_SAMPLER_ARG"), "1"), 64)
		inRange := ratio >= 0 && ratio <= 1
		if err != nil || !inRange {
			e.refuse("OTEL_TRACES_SAMPLER_ARG", "must be a number from 0 to 1")
		}
		sampler = sdktrace.TraceIDRatioBased(ratio)
	}
	if followsParent {
		return sdktrace.ParentBased(sampler)
	}
	return sampler
}

func (e *environment) resource(version string) *resource.Resource {
	host, _ := os.Hostname() // it is only a label
	all := map[string]string{"service.name": "belay", "service.version": version, "host.name": host}
	maps.Copy(all, e.pairs("OTEL_RESOURCE_ATTRIBUTES"))
	all["service.name"] = cmp.Or(e.get("OTEL_SERVICE_NAME"), all["service.name"])
	var attributes []attribute.KeyValue
	for name, value := range all {
		attributes = append(attributes, attribute.String(validUTF8(name), validUTF8(value)))
	}
	return resource.NewSchemaless(attributes...)
}

func (e *environment) tlsConfig() *tls.Config {
	config := &tls.Config{}
	if name := e.otlp("CERTIFICATE"); e.get(name) != "" {
		config.RootCAs = x509.NewCertPool()
		if data, err := os.ReadFile(e.get(name)); err != nil || !config.RootCAs.AppendCertsFromPEM(data) {
			e.refuse(name, "must name a readable PEM certificate")
		}
	}
	name, key := e.otlp("CLIENT_CERTIFICATE"), e.get(e.otlp("CLIENT_KEY"))
	if e.get(name)+key != "" {
		pair, err := tls.LoadX509KeyPair(e.get(name), key)
		config.Certificates = append(config.Certificates, pair)
		if err != nil {
			e.refuse(name, "and its CLIENT_KEY must name a readable PEM certificate and its key")
		}
	}
	return config
}
