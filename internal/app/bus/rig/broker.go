package rig

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
)

// Mosquitto returns the path of the broker or of one of its tools: on the PATH, or
// in the environment of WARY_PYTHON.
func Mosquitto(program string) (string, error) {
	if interpreter, err := exec.LookPath(python()); err == nil {
		for _, dir := range []string{"../sbin", "."} {
			if path, err := exec.LookPath(filepath.Join(filepath.Dir(interpreter), dir, program)); err == nil {
				return path, nil
			}
		}
	}
	return exec.LookPath(program)
}

// A broker is mosquitto, with the PLC as its client. The PLC retains its messages,
// and hears plain numbers on the topics under wary/.
type broker struct {
	Config
	options *paho.ClientOptions
	command *exec.Cmd
	client  paho.Client
	heard   sync.Map // by topic
}

func newBroker(c Config) (*broker, error) {
	b := &broker{Config: c}
	me, err := user.Current()
	if err != nil {
		return nil, err
	}
	b.options = paho.NewClientOptions().AddBroker(b.URL()).SetAutoReconnect(false).SetProtocolVersion(4)
	conf := fmt.Sprintf("user %s\nset_tcp_nodelay true\nlistener %d 127.0.0.1\nallow_anonymous %t\n", me.Username, c.Port, c.Password == "")
	if c.Password != "" {
		tool, err := Mosquitto("mosquitto_passwd")
		file := filepath.Join(c.Dir, "users")
		if err := errors.Join(err, exec.Command(tool, "-b", "-c", file, "wary", c.Password).Run()); err != nil {
			return nil, err
		}
		conf += "password_file " + file + "\n"
		b.options.SetUsername("wary").SetPassword(c.Password)
	}
	if c.Cert != "" {
		pair, err := tls.LoadX509KeyPair(c.Cert, c.Key)
		if err != nil {
			return nil, err
		}
		secure := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{pair}}
		secure.RootCAs.AddCert(pair.Leaf)
		b.options.SetTLSConfig(secure)
		conf += fmt.Sprintf("cafile %s\ncertfile %[1]s\nkeyfile %s\nrequire_certificate true\n", c.Cert, c.Key)
	}
	return b, os.WriteFile(filepath.Join(c.Dir, "mosquitto.conf"), []byte(conf), 0o600)
}

func (b *broker) URL() string {
	if b.Cert != "" {
		return fmt.Sprint("mqtts://127.0.0.1:", b.Port)
	}
	return fmt.Sprint("mqtt://127.0.0.1:", b.Port)
}

func (b *broker) Start() error {
	path, err := Mosquitto("mosquitto")
	if err != nil {
		return err
	}
	b.command = exec.Command(path, "-c", filepath.Join(b.Dir, "mosquitto.conf"))
	if err := b.command.Start(); err != nil {
		return err
	}
	b.heard.Clear()
	for tries := 0; ; tries++ {
		b.client = paho.NewClient(b.options)
		if err := finish(b.client.Connect()); err == nil {
			break
		} else if tries == 2000 {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
	return finish(b.client.Subscribe("wary/#", 0, func(_ paho.Client, m paho.Message) {
		if x, err := strconv.ParseFloat(string(m.Payload()), 64); err == nil {
			b.heard.Store(m.Topic(), x)
		}
	}))
}

func finish(t paho.Token) error {
	t.Wait()
	return t.Error()
}

func (b *broker) Kill() error {
	if b.command == nil || b.command.Process == nil || b.command.ProcessState != nil {
		return nil
	}
	err := b.command.Process.Kill()
	_ = b.command.Wait()
	return err
}

// Exchange publishes the fields of a topic as one object, and a text as it is.
func (b *broker) Exchange(set map[string]any, get ...string) ([]float64, error) {
	messages := map[string]any{}
	for tag, value := range set {
		topic, field, isField := strings.Cut(tag, "#")
		if object, ok := messages[topic].(map[string]any); ok {
			object[field] = value
		} else if messages[topic] = value; isField {
			messages[topic] = map[string]any{field: value}
		}
	}
	for topic, message := range messages {
		payload, err := json.Marshal(message)
		if text, ok := message.(string); ok {
			payload = []byte(text)
		}
		if err := errors.Join(err, finish(b.client.Publish(topic, 0, true, payload))); err != nil {
			return nil, err
		}
	}
	values := make([]float64, len(get))
	for i, topic := range get {
		heard, _ := b.heard.Load(topic)
		values[i], _ = heard.(float64)
	}
	return values, nil
}

func (b *broker) Close() { _ = b.Kill() }
