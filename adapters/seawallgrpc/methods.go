package seawallgrpc

import (
	"fmt"
	"strings"
	"sync"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// A methodSet holds full names, and "/service/" for a whole service.
type methodSet map[string]bool

func (s *methodSet) add(methods []string) {
	if *s == nil {
		*s = methodSet{}
	}
	for _, method := range methods {
		parts := strings.Split(method, "/")
		if len(parts) != 3 || parts[0] != "" || !isName(parts[1]) || !isName(parts[2]) && parts[2] != "*" {
			panic(fmt.Sprintf(`seawallgrpc: method %q is neither "/package.Service/Method" nor "/package.Service/*"`, method))
		}
		(*s)[strings.TrimSuffix(method, "*")] = true
	}
}

func isName(s string) bool { return s != "" && !strings.ContainsAny(s, "* \t\r\n") }

func (s *methodSet) has(method string) bool {
	return len(*s) > 0 && ((*s)[method] || (*s)[method[:strings.LastIndexByte(method, '/')+1]])
}

// declaredLevels has declaredLevel's answers. It keeps only those for registered
// methods, so that a proxy's callers cannot make it grow.
var declaredLevels sync.Map

// declaredLevel returns the idempotency_level that the .proto file gives method.
// Generated code registers its files.
func declaredLevel(method string) descriptorpb.MethodOptions_IdempotencyLevel {
	known, _ := declaredLevels.Load(method)
	if level, ok := known.(descriptorpb.MethodOptions_IdempotencyLevel); ok {
		return level
	}
	serviceName, name, _ := strings.Cut(strings.TrimPrefix(method, "/"), "/")
	found, _ := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(serviceName))
	service, ok := found.(protoreflect.ServiceDescriptor)
	if !ok {
		return descriptorpb.MethodOptions_IDEMPOTENCY_UNKNOWN
	}
	descriptor := service.Methods().ByName(protoreflect.Name(name))
	if descriptor == nil {
		return descriptorpb.MethodOptions_IDEMPOTENCY_UNKNOWN
	}
	options, _ := descriptor.Options().(*descriptorpb.MethodOptions)
	declaredLevels.Store(method, options.GetIdempotencyLevel())
	return options.GetIdempotencyLevel()
}
