package seawallgrpc_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall/adapters/seawallgrpc"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func ExampleUnaryClientInterceptor() {
	address, stop := startServer()
	defer stop()

	circuit := breaker.New(breaker.Config{})
	p, err := pipeline.New("health").Use(circuit, retry.New(retry.Config{}), timeout.Attempt(10*time.Second)).Build()
	if err != nil {
		log.Panic(err)
	}
	reads := seawallgrpc.WithIdempotent(grpc_health_v1.Health_Check_FullMethodName)
	conn, err := grpc.NewClient(address,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithChainUnaryInterceptor(seawallgrpc.UnaryClientInterceptor(p, reads)),
		grpc.WithChainStreamInterceptor(seawallgrpc.StreamClientInterceptor(p)))
	if err != nil {
		log.Panic(err)
	}
	defer conn.Close()
	client := grpc_health_v1.NewHealthClient(conn)

	reply, _ := client.Check(context.Background(), &grpc_health_v1.HealthCheckRequest{})
	fmt.Println(reply.GetStatus())

	circuit.ForceOpen()
	_, err = client.Check(context.Background(), &grpc_health_v1.HealthCheckRequest{})
	fmt.Println(status.Code(err), errors.Is(err, breaker.ErrOpen))
	// Output:
	// SERVING
	// Unavailable true
}

func ExampleUnaryServerInterceptor() {
	p, err := pipeline.New("api").Use(ratelimit.New(ratelimit.Config{PerSecond: 0.001})).Build()
	if err != nil {
		log.Panic(err)
	}
	address, stop := startServer(
		grpc.ChainUnaryInterceptor(seawallgrpc.UnaryServerInterceptor(p)),
		grpc.ChainStreamInterceptor(seawallgrpc.StreamServerInterceptor(p)))
	defer stop()

	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		log.Panic(err)
	}
	defer conn.Close()
	for range 2 {
		_, err := pb.NewTestServiceClient(conn).EmptyCall(context.Background(), &pb.Empty{})
		fmt.Println(status.Code(err))
	}
	_, err = grpc_health_v1.NewHealthClient(conn).Check(context.Background(), &grpc_health_v1.HealthCheckRequest{})
	fmt.Println("health check:", status.Code(err))
	// Output:
	// OK
	// ResourceExhausted
	// health check: OK
}

func startServer(options ...grpc.ServerOption) (address string, stop func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Panic(err)
	}
	server := grpc.NewServer(options...)
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	pb.RegisterTestServiceServer(server, exampleService{})
	go func() { _ = server.Serve(listener) }()
	return listener.Addr().String(), server.Stop
}

type exampleService struct {
	pb.UnimplementedTestServiceServer
}

func (exampleService) EmptyCall(context.Context, *pb.Empty) (*pb.Empty, error) {
	return &pb.Empty{}, nil
}
