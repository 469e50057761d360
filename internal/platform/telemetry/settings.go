package telemetry

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// settings say where spans go and which are kept.
type settings struct {
	endpoint       string
	headers        http.Header
	json, gzip     bool
	tls            *tls.Config
	timeout, delay time.Duration
	resource       []attribute
	ratio          float64
	followParent   bool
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
		if key = strings.TrimSpace(key); ok && key != "" && err == nil {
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
		json: e.oneOf(
			e.otlp("PROTOCOL"), "http/protobuf", "http/json",
		) == "http/json",
		gzip:     e.oneOf(e.otlp("COMPRESSION"), "none", "gzip") == "gzip",
		timeout:  e.milliseconds(e.otlp("TIMEOUT"), "10000"),
		delay:    e.milliseconds("OTEL_BSP_SCHEDULE_DELAY", "5000"),
		headers:  http.Header{"User-Agent": {"belay/" + version}},
		tls:      e.tlsConfig(),
		resource: e.resource(version),
	}
	if u, err := url.Parse(
		cmp.Or(e.get(endpoint), "http://localhost:4318"),
	); err != nil || u.Host == "" ||
		u.Scheme != "http" && u.Scheme != "https" {
		e.refuse(endpoint, "must be a URL such as http://localhost:4318")
	} else if s.endpoint = u.String(); !strings.Contains(
		endpoint, "TRACES",
	) {
		s.endpoint = u.JoinPath("v1/traces").String()
	}
	for name, value := range e.pairs(e.otlp("HEADERS")) {
		if s.headers.Set(name, value); !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			e.refuse(e.otlp("HEADERS"), "holds what no HTTP header can")
		}
	}
	s.ratio, s.followParent = e.sampler()
	return s, e.err
}

func (e *environment) sampler() (ratio float64, followParent bool) {
	name, followParent := strings.CutPrefix(e.oneOf(
		"OTEL_TRACES_SAMPLER", "parentbased_always_on", "parentbased_always_off", "parentbased_traceidratio",
		"always_on", "always_off", "traceidratio",
	), "parentbased_")
	switch name {
	case "always_on":
		return 1, followParent
	case "always_off":
		return 0, followParent
	}
	ratio, err := strconv.ParseFloat(cmp.Or(e.get("OTEL_TRACES_SAMPLER_ARG"), "1"), 64)
	if inRange := ratio >= 0 && ratio <= 1; err != nil || !inRange {
		e.refuse("OTEL_TRACES_SAMPLER_ARG", "must be a number from 0 to 1")
	}
	return ratio, followParent
}

func (e *environment) resource(version string) (list []attribute) {
	host, _ := os.Hostname() // it is only a label
	all := map[string]string{"service.name": "belay", "service.version": version, "host.name": host}
	maps.Copy(all, e.pairs("OTEL_RESOURCE_ATTRIBUTES"))
	all["service.name"] = cmp.Or(e.get("OTEL_SERVICE_NAME"), all["service.name"])
	for _, name := range slices.Sorted(maps.Keys(all)) {
		list = append(list, attribute{name, all[name]})
	}
	return list
}

func (e *environment) tlsConfig() *tls.Config {
	config := &tls.Config{}
	if name := e.otlp("CERTIFICATE"); e.get(name) != "" {
		config.RootCAs = x509.NewCertPool()
		if data, err := os.ReadFile(e.get(name)); err != nil || !config.RootCAs.AppendCertsFromPEM(data) {
			e.refuse(name, "must name a readable PEM certificate")
		}
	}
	if name, key := e.otlp("CLIENT_CERTIFICATE"), e.get(e.otlp("CLIENT_KEY")); e.get(name)+key != "" {
		pair, err := tls.LoadX509KeyPair(e.get(name), key)
		if config.Certificates = append(config.Certificates, pair); err != nil {
			e.refuse(name, "and its CLIENT_KEY must name a readable PEM certificate and its key")
		}
	}
	return config
}
