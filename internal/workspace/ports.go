package workspace

import (
	"fmt"
	"math/rand/v2"
	"net"
)

// PortsPerWorkspace is how many ports a workspace has to itself.
const PortsPerWorkspace = 10

// The ports lie below those that systems hand out for outgoing connections.
const firstPort, portBlocks = 20000, 1200

// freePorts picks a block that no lease has and on which nothing listens. It
// picks at random because the engines of other homes pick too.
func (p *Pool) freePorts() (int, error) {
	taken := map[int]bool{}
	for _, port := range p.ports {
		taken[port] = true
	}
	start := rand.IntN(portBlocks)
	for i := range portBlocks {
		if first := firstPort + (start+i)%portBlocks*PortsPerWorkspace; !taken[first] && portsAreFree(first) {
			return first, nil
		}
	}
	return 0, fmt.Errorf("no %d free ports in a row from %d up", PortsPerWorkspace, firstPort)
}

func portsAreFree(first int) bool {
	for port := first; port < first+PortsPerWorkspace; port++ {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
		if err != nil {
			return false
		}
		_ = listener.Close()
	}
	return true
}
