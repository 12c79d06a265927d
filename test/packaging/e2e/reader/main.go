// Reader stands in for a workload. It prints PASSWORD, and the file that FILE names whenever that changes.
package main

import (
	"fmt"
	"os"
	"time"
)

func main() {
	fmt.Println(os.Getenv("PASSWORD"))
	var last string
	for range time.Tick(200 * time.Millisecond) {
		if content, _ := os.ReadFile(os.Getenv("FILE")); string(content) != last {
			last = string(content)
			fmt.Println(last)
		}
	}
}
