package database

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"muster/cluster"
)

// OriginKey is an object that an API server makes once, in an empty database.
// Its UID therefore tells one Kubernetes cluster from another.
const OriginKey = "/registry/namespaces/kube-system"

// protobufPrefix begins each of Kubernetes's own objects. Custom resources are stored as JSON.
const protobufPrefix = "k8s\x00"

// These are the numbers of fields in Kubernetes's protobuf messages.
const (
	envelopeObject    = 2
	objectMetadata    = 1
	objectSpec        = 2
	metadataCreated   = 8
	leaseRenewed      = 4
	timestampsSeconds = 1
)

var uuid = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// OriginIn returns the UID and the creation time of a stored object. An encrypted object shows neither.
// The UID is the first UUID in it, since that comes before its labels and annotations.
func OriginIn(object []byte) (cluster.UID, time.Time) {
	// With a KMS, the ID of the key is stored in the clear, and may be a UUID too.
	if isEncrypted(object) {
		return "", time.Time{}
	}
	return cluster.UID(uuid.Find(object)), timeIn(object, objectMetadata, metadataCreated)
}

// CiphertextHash is empty for an object that is not encrypted.
func CiphertextHash(object []byte) cluster.Digest {
	if !isEncrypted(object) {
		return ""
	}
	sum := sha256.Sum256(object)
	return cluster.Digest(hex.EncodeToString(sum[:16]))
}

func isEncrypted(object []byte) bool { return bytes.HasPrefix(object, []byte("k8s:enc:")) }

// timeIn is zero if the object has no time at that path.
func timeIn(object []byte, path ...protowire.Number) time.Time {
	message, isProtobuf := bytes.CutPrefix(object, []byte(protobufPrefix))
	for _, number := range append([]protowire.Number{envelopeObject}, path...) {
		message, _ = protowire.ConsumeBytes(field(message, number))
	}
	// A later time than this cannot be written as JSON.
	const year9000 = 221_845_392_000
	seconds, _ := protowire.ConsumeVarint(field(message, timestampsSeconds))
	if !isProtobuf || seconds == 0 || seconds > year9000 {
		return time.Time{}
	}
	return time.Unix(int64(seconds), 0).UTC()
}

// field returns the message from the value of that field on, or nil.
func field(message []byte, wanted protowire.Number) []byte {
	for {
		number, _, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil
		}
		if number == wanted {
			_, _, tagSize := protowire.ConsumeTag(message)
			return message[tagSize:]
		}
		message = message[size:]
	}
}
